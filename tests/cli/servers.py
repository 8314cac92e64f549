"""A loopback HTTP server that answers from a script."""
import http.server
import threading


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.split("?")[0]
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((path, self.headers, body))
        replies = self.server.replies.get(path) or self.server.replies.get("*", [Reply(404)])
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        if reply.status is None:
            self.rfile.read(1)  # until the client hangs up
            return
        self.send_response(reply.status)
        for name, value in {"Content-Length": len(reply.body), **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        is_whole = not reply.cut and not reply.stalls
        self.wfile.write(reply.body if is_whole else reply.body[: len(reply.body) // 2])
        if reply.stalls:
            self.rfile.read(1)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def log_message(self, *arguments):
        pass


class Reply:
    """With the status None, the request is taken and never answered."""

    def __init__(self, status=200, body=b"", headers=None, cut=False, stalls=False):
        self.status, self.body, self.headers, self.cut = status, body, headers or {}, cut
        self.stalls = stalls


class Server(http.server.ThreadingHTTPServer):
    """replies maps a path to its answers in order; the last one repeats. "*" is any other."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.replies, self.requests = {}, []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def count(self, path):
        return sum(request[0] == path for request in self.requests)
