//! Gives back what the Rust wrapper hands it, as its reason, and its options as its limits.

#[macro_use]
pub mod mulligan;

use mulligan::{Condition, Decision, Failure, Options, Policy, Rejection, Retry};

struct Echo(Retry);

impl Policy for Echo {
    fn open(options: &Options) -> Result<Self, Rejection> {
        if options.flag("greet")? == Some(true) {
            mulligan::log(&format!("hello from {}", options.name));
        }
        Ok(Echo(Retry {
            reason: String::new(),
            delay: options.duration("delay")?,
            memory_mb: options.size_mb("memory")?,
            timeout: options.duration("limit")?,
            max_attempts: Some(9),
            condition: Some(Condition::Busy),
            server: Some("pool".into()),
        }))
    }

    fn evaluate(&mut self, failure: &Failure) -> Result<Decision, String> {
        let reason = match failure.module {
            "panic" => panic!("at attempt {}", failure.attempt),
            "file" => std::fs::read_to_string("chain.ini").map_err(|_| "no file")?,
            "long" => "é".repeat(5000),
            "history" => format!("{:?}", failure.history.all().collect::<Vec<_>>()),
            _ => format!("{failure:?}"),
        };
        Ok(Decision::Retry(Retry {
            reason,
            ..self.0.clone()
        }))
    }
}

export_policy! { Echo, summary: "", options: "delay\nmemory\nlimit\ngreet\n" }
