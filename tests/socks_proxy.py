"""A SOCKS5 proxy on loopback, which connects to loopback only."""

import select
import socket
import socketserver
import threading


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.carried = f"socks5://127.0.0.1:{self.server_address[1]}", b""
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, request, client_address):
        """Ignore the error from a client that closes its connection early."""


class _Handler(socketserver.BaseRequestHandler):
    def handle(self):
        client = self.request
        if not client.recv(257).startswith(b"\5"):
            return
        client.sendall(b"\5\0")
        port = int.from_bytes(client.recv(262)[-2:])
        with socket.create_connection(("127.0.0.1", port)) as server:
            client.sendall(b"\5\0\0\1" + bytes(6))
            while True:
                for source in select.select([client, server], [], [])[0]:
                    if not (data := source.recv(2**16)):
                        return
                    self.server.carried += data
                    (server if source is client else client).sendall(data)
