/* Numbers, times and sizes as short texts for people. */
#include "util/format.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>

#include "util/text.h"

struct short_text short_printf(const char *format, ...)
{
    struct short_text label;
    va_list args;

    va_start(args, format);
    vsnprintf(label.text, sizeof label.text, format, args);
    va_end(args);
    label.text[text_whole_length(label.text)] = '\0';
    return label;
}

struct short_text format_count(int64_t count, const char *noun)
{
    return short_printf("%" PRId64 " %s%s", count, noun, count == 1 ? "" : "s");
}

struct short_text format_duration(int64_t ms)
{
    int64_t seconds = (ms + 500) / 1000, large = seconds / 60, small = seconds % 60;
    const char *units = "ms";

    if (ms && ms < 1000)
        return short_printf("%" PRId64 "ms", ms);
    if (seconds < 60)
        return short_printf("%.3gs", (double)ms / 1000);
    if (large >= 60) {
        small = large % 60;
        large /= 60;
        units = "hm";
    }
    return small ? short_printf("%" PRId64 "%c%" PRId64 "%c", large, units[0], small, units[1])
                 : short_printf("%" PRId64 "%c", large, units[0]);
}

struct short_text format_bytes(int64_t bytes)
{
    const char *unit = "BKMGTPE";
    double size = (double)bytes;

    for (; size >= 1024; unit++)
        size /= 1024;
    return short_printf(size < 1000 ? "%.3g%c" : "%.0f%c", size, *unit);
}

const char *signal_name(int number)
{
#define NAMED(name) [SIG##name] = #name
    static const char *const names[] = {
        NAMED(HUP),  NAMED(INT),    NAMED(QUIT), NAMED(ILL),    NAMED(TRAP), NAMED(ABRT),
        NAMED(BUS),  NAMED(FPE),    NAMED(KILL), NAMED(USR1),   NAMED(SEGV), NAMED(USR2),
        NAMED(PIPE), NAMED(ALRM),   NAMED(TERM), NAMED(STKFLT), NAMED(CHLD), NAMED(CONT),
        NAMED(STOP), NAMED(TSTP),   NAMED(TTIN), NAMED(TTOU),   NAMED(URG),  NAMED(XCPU),
        NAMED(XFSZ), NAMED(VTALRM), NAMED(PROF), NAMED(WINCH),  NAMED(POLL), NAMED(PWR),
        NAMED(SYS),
    };
#undef NAMED

    if (number < 0 || number >= (int)LENGTH(names))
        return NULL;
    return names[number];
}

struct short_text format_signal(int number)
{
    const char *name = signal_name(number);

    return name ? short_printf("SIG%s", name) : short_printf("signal %d", number);
}

struct short_text format_time(int64_t ms)
{
    struct short_text label = {""};
    time_t seconds = ms / 1000;
    struct tm parts;

    if (localtime_r(&seconds, &parts))
        strftime(label.text, sizeof label.text, "%F %T", &parts);
    return label;
}

struct short_text format_utc(int64_t ms)
{
    char text[64] = "";
    time_t seconds = ms / 1000;
    struct tm parts;

    if (gmtime_r(&seconds, &parts))
        strftime(text, sizeof text, "%FT%T", &parts);
    return short_printf("%s.%03dZ", text, (int)(ms % 1000));
}
