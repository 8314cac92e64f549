"""Loopback servers that misbehave on request."""
import socket
import ssl
import struct
import subprocess
import threading
import time
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import StreamRequestHandler

from case import HOST

S3_ERRORS = {
    "AccessDenied": "Access Denied",
    "InternalError": "We encountered an internal error. Please try again.",
    "NoSuchBucket": "The specified bucket does not exist",
    "InvalidAccessKeyId": "The AWS Access Key Id you provided does not exist in our records.",
    "Throttling": "Rate exceeded",
    "OperationAborted": "A conflicting conditional operation is currently in progress against"
                        " this resource. Try again.",
    "SlowDown": "Please reduce your request rate.",
    "RequestTimeout": "Your socket connection to the server was not read from or written to"
                      " within the timeout period.",
}
script = ["404"]


def next_reply():
    return script.pop(0) if len(script) > 1 else script[0]


class Web(BaseHTTPRequestHandler):
    """Replies: reset, empty, hang, cut, STATUS, STATUS+RETRY_AFTER or STATUS:S3_ERROR_CODE."""

    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = next_reply()
        if reply == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
        elif reply == "hang":
            time.sleep(8)
        elif reply == "cut":
            self.answer(200, "id,value\n" * 500, missing=90000)
        elif ":" in reply:
            status, code = reply.split(":")
            fields = f"<Code>{code}</Code><Message>{S3_ERRORS[code]}</Message>"
            self.answer(int(status), f"<Error>{fields}</Error>")
        elif reply != "empty":
            status, _, wait = reply.partition("+")
            self.answer(int(status), HTTPStatus(int(status)).phrase + "\n", wait)

    do_HEAD = do_POST = do_PUT = do_OPTIONS = do_CONNECT = do_GET

    def answer(self, status, body, wait="", missing=0):
        self.send_response_only(status)
        self.send_header("Content-Type", "text/plain")
        self.send_header("Content-Length", len(body) + missing)
        if wait:
            self.send_header("Retry-After", wait)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body.encode())


class Ftp(StreamRequestHandler):
    """Greets with 421 when full, and otherwise turns every password down."""

    def handle(self):
        if next_reply() == "421":
            self.wfile.write(b"421 There are too many connected users, please try later.\r\n")
            return
        self.wfile.write(b"220 Ready\r\n")
        replies = {b"USER": b"331 Please specify the password.", b"PASS": b"530 Login incorrect."}
        for line in self.rfile:
            self.wfile.write(replies.get(line[:4], b"502 Not implemented.") + b"\r\n")


class Smtp(StreamRequestHandler):
    """Turns every recipient down, with 450 or 550."""

    def handle(self):
        refusal = {
            "450": b"450 4.2.0 <ops@example.invalid>: Recipient address rejected: Greylisted",
            "550": b"550 5.1.1 <ops@example.invalid>: Recipient address rejected: User unknown",
        }[next_reply()]
        self.wfile.write(b"220 mail.example.invalid ESMTP\r\n")
        for line in self.rfile:
            reply = {b"RCPT": refusal, b"QUIT": b"221 Bye"}.get(line[:4].upper(), b"250 Ok")
            self.wfile.write(reply + b"\r\n")


class Mqtt(StreamRequestHandler):
    """Answers CONNECT with a return code: 3 is server unavailable, 5 is not authorised."""

    def handle(self):
        self.connection.recv(1024)
        self.wfile.write(bytes([0x20, 2, 0, int(next_reply())]))
        self.rfile.read()


class Hangup(StreamRequestHandler):
    """Drops the connection once the client has spoken."""

    def handle(self):
        with suppress(OSError):
            self.connection.settimeout(0.5)
            self.connection.recv(1)


class Server(ThreadingHTTPServer):
    def handle_error(self, request, client_address):
        """Clients that give up are the point of the exercise."""


def start(folder):
    key, cert = folder / "key.pem", folder / "cert.pem"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key,
                    "-out", cert, "-subj", f"/CN={HOST}", "-addext", f"subjectAltName=DNS:{HOST}"],
                   check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cert, key)
    handlers = {8080: Web, 8443: Web, 2121: Ftp, 2222: Hangup, 2525: Smtp, 1883: Mqtt}
    for port, handler in handlers.items():
        server = Server(("127.0.0.1", port), handler)
        if port == 8443:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
