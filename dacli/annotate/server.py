"""Serving the labelling page to one person, on this machine only."""

import secrets
import socket
import socketserver
import subprocess
import sys
import threading
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any, Self

from pydantic import ValidationError

from dacli.annotate.session import Session, Update
from dacli.errors import DacliError, UsageError, first_line
from dacli.images.previews import preview
from dacli.images.threads import UNREADABLE
from dacli.progress import log

_USUAL_PORT = 8765
_LOOPBACK = "127.0.0.1"
_LOCAL_NAMES = {_LOOPBACK, "localhost", "[::1]"}
_MOST_BYTES = 16 << 20


class PageServer:
    """Starts with its first task and keeps its address, so one tab and one tunnel last a run."""

    session: Session

    def __init__(self, port: int | None, browser: bool) -> None:
        if port is not None and not 0 <= port < 1 << 16:
            raise UsageError(f"--port must be from 0 to 65535, not {port}.")
        self.token = secrets.token_urlsafe(16)
        self._ticket: str | None = secrets.token_urlsafe(16)
        self._port, self._browser = port, browser
        self._listener: _Listener | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._listener:
            self._listener.shutdown()
            self._listener.server_close()

    def ask(self, session: Session) -> None:
        """Returns once the person has finished."""
        self.session, is_first = session, self._listener is None
        self._listener = self._listener or self._listen()
        port = self._listener.server_address[1]
        url = f"http://{_LOOPBACK}:{port}/{self.token}/"
        log.warning("The labelling page is at %s", url)  # even with -q
        if is_first:
            tunnel = f"ssh -L {port}:{_LOOPBACK}:{port} {socket.gethostname()}"
            log.info("From another machine, first run `%s`.", tunnel)
            log.info("Each answer is saved at once. Ctrl-C stops, and the same command continues.")
        if is_first and self._browser:
            _open_in_browser(f"http://{_LOOPBACK}:{port}/{self._ticket}/")
        while not session.finished.wait(0.5):  # with no timeout, Windows would ignore Ctrl-C
            pass

    def redeems(self, token: str) -> bool:
        """The browser gets an address that works once, since other users can see its command."""
        if not (self._ticket and secrets.compare_digest(token.encode(), self._ticket.encode())):
            return False
        self._ticket = None
        return True

    def _listen(self) -> "_Listener":
        for port in (_USUAL_PORT, 0) if self._port is None else (self._port,):
            with suppress(OSError):
                listener = _Listener((_LOOPBACK, port), partial(_Handler, self))
                threading.Thread(target=listener.serve_forever, args=[0.05], daemon=True).start()
                return listener
        raise DacliError(f"Cannot listen on port {port}. Choose another with --port.")


def _open_in_browser(url: str) -> None:
    """In a process apart, so that the browser cannot write to our stdout or take the terminal."""
    silent = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    command = [sys.executable, "-I", "-m", "webbrowser", "-t", url]
    launch = partial(subprocess.run, command, start_new_session=True)
    threading.Thread(target=launch, kwargs=silent, daemon=True).start()


class _Listener(socketserver.ThreadingTCPServer):
    daemon_threads = True
    allow_reuse_address = sys.platform != "win32"  # where it would share a port that is in use
    request_queue_size = 64

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # a browser drops what it gives up on
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def __init__(self, owner: PageServer, *connection: Any) -> None:
        self.owner = owner
        super().__init__(*connection)

    def do_GET(self) -> None:
        if (route := self.route()) is None:
            return
        session = self.owner.session
        try:
            if route == "":
                self.reply(HTTPStatus.OK, session.page(), "text/html; charset=utf-8")
            elif route == "state":
                self.reply(HTTPStatus.OK, "finished" if session.closed else "open")
            elif route in session.files:
                self.reply(HTTPStatus.OK, preview(*session.files[route]), "image/jpeg")
            else:
                self.reply(HTTPStatus.NOT_FOUND, "There is nothing here.")
        except (DacliError, *UNREADABLE) as error:
            self.reply(HTTPStatus.INTERNAL_SERVER_ERROR, first_line(error))

    def do_POST(self) -> None:
        if (route := self.route()) is None:
            return
        session, length = self.owner.session, self.headers.get("Content-Length", "")
        # Another site's form cannot send this type, and its scripts would need our consent.
        is_json = self.headers.get_content_type() == "application/json"
        if not (route == "answers" and is_json and length.isdecimal()) or int(length) > _MOST_BYTES:
            return self.reply(HTTPStatus.BAD_REQUEST, "Only the labelling page can send answers.")
        try:
            update = Update.model_validate_json(self.rfile.read(int(length)))
            session.apply(update)
        except (DacliError, ValidationError) as error:
            return self.reply(HTTPStatus.CONFLICT, first_line(error))
        try:
            self.reply(HTTPStatus.OK, "Saved.")
        finally:
            if update.finish:  # only now, since the command then exits
                session.finished.set()

    def route(self) -> str | None:
        """The path after the token. A request that may not be served gets its refusal here."""
        # Any port will do, since ssh -L may change it. Another name means DNS rebinding.
        name, _, port = (host := self.headers.get("Host", "").lower()).rpartition(":")
        token, slash, route = self.path.partition("?")[0].removeprefix("/").partition("/")
        if (name if port.isdecimal() else host) not in _LOCAL_NAMES:
            self.reply(HTTPStatus.FORBIDDEN, "Open this page as localhost, or through ssh -L.")
        elif self.owner.redeems(token):
            self.reply(HTTPStatus.FOUND, "", Location=f"/{self.owner.token}/")
        elif not secrets.compare_digest(token.encode(), self.owner.token.encode()):
            self.reply(HTTPStatus.FORBIDDEN, "Open the address that dacli printed last.")
        elif not slash:  # the page's own addresses are relative to it
            self.reply(HTTPStatus.FOUND, "", Location=f"/{token}/")
        else:
            return route
        return None

    def reply(
        self, status: int, body: str | bytes, kind: str = "text/plain; charset=utf-8", **more: str
    ) -> None:
        content = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        for header, value in {
            "Content-Type": kind,
            "Content-Length": str(len(content)),
            "Cache-Control": "private, max-age=3600" if kind == "image/jpeg" else "no-store",
            "X-Content-Type-Options": "nosniff",
            "X-Frame-Options": "DENY",
            **more,
        }.items():
            self.send_header(header, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not news."""
