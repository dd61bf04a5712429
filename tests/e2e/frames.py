"""Both ends of HTTP/2 frame by frame, for what real clients and servers will not do on demand."""
import json
import socket
import threading
from collections import defaultdict

import hpack
from hyperframe import frame as frames

from upstream import shut
from waiting import wait_for

PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
FRAME_SIZE, FIRST_WINDOW = 16_384, 65_535
NO_ERROR, PROTOCOL_ERROR, INTERNAL_ERROR, REFUSED_STREAM, CANCEL, CALM = 0, 1, 2, 7, 8, 11
LARGEST_ID = 2**31 - 1


class Stream:
    """What has come on one stream, and the way to send on it."""

    def __init__(self, connection, number):
        self.connection, self.id = connection, number
        self.heads, self.body, self.has_ended, self.error = [], bytearray(), False, None
        self.is_read, self.ended_with_head = True, False
        self.unread = self.sent = 0

    @property
    def headers(self):
        return next((head for head in self.heads if head.get(":status", "2")[0] != "1"), None)

    @property
    def trailers(self):
        return self.heads[-1] if self.heads[-1] is not self.headers else None

    @property
    def verdict(self):
        """Waits for the end, and gives (201, "executed") or the like."""
        self.wait()
        assert self.has_ended, f"the stream was reset with {self.error}"
        return int(self.headers[":status"]), self.headers.get("onceguard-outcome")

    def wait(self):
        wait_for(lambda: self.has_ended or self.error is not None or self.connection.is_closed,
                 f"the end of stream {self.id}")
        return self

    def read_on(self):
        """Opens the window again, after is_read was False."""
        with self.connection.lock:
            self.is_read = True
            if unread := self.unread:
                self.unread = 0
                self.connection.send(frames.WindowUpdateFrame(self.id, unread))

    def send_head(self, fields, ends=False):
        with self.connection.lock:
            block = self.connection.encoder.encode(fields, huffman=False)
            pieces = [block[at:at + FRAME_SIZE] for at in range(0, len(block), FRAME_SIZE)]
            parts = [frames.HeadersFrame(self.id, pieces[0], flags=["END_STREAM"] * ends),
                     *(frames.ContinuationFrame(self.id, piece) for piece in pieces[1:])]
            parts[-1].flags.add("END_HEADERS")
            self.connection.send(*parts)
        return self

    def room(self):
        link = self.connection
        return min(link.settings[frames.SettingsFrame.INITIAL_WINDOW_SIZE]
                   + link.granted[self.id] - self.sent, FIRST_WINDOW + link.granted[0] - link.sent)

    def send_body(self, body, ends=True):
        """Waits for the peer's window as it goes."""
        rest, link = memoryview(body), self.connection
        with link.lock:
            while rest and self.error is None:
                assert link.lock.wait_for(lambda: self.room() > 0 or self.error is not None, 30)
                size = min(len(rest), FRAME_SIZE, self.room())
                self.sent, link.sent = self.sent + size, link.sent + size
                link.send(frames.DataFrame(self.id, bytes(rest[:size])))
                rest = rest[size:]
            if ends:
                link.send(frames.DataFrame(self.id, flags=["END_STREAM"]))
        return self

    def reset(self, code=CANCEL):
        self.connection.send(frames.RstStreamFrame(self.id, code))


class Connection:
    """Reads on one thread and writes on another, so that neither end can block the test."""

    def __init__(self, sock, settings=None, on_head=None):
        self.socket, self.on_head = sock, on_head
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.lock = threading.Condition()
        self.encoder, self.decoder = hpack.Encoder(), hpack.Decoder(max_header_list_size=1 << 20)
        self.settings = {frames.SettingsFrame.INITIAL_WINDOW_SIZE: FIRST_WINDOW}
        self.streams, self.granted, self.goaways = {}, defaultdict(int), []
        self.sent, self.is_closed, self._block, self._output = 0, False, [], []
        self.send(frames.SettingsFrame(settings=settings))
        for job in self._read, self._write:
            threading.Thread(target=job, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        """After all that was sent."""
        with self.lock:
            self._output.append(None)
            self.lock.notify_all()

    def send(self, *parts):
        with self.lock:
            self._output += [part.serialize() for part in parts]
            self.lock.notify_all()

    def wait_for_settings(self):
        wait_for(lambda: len(self.settings) > 1, "the peer's settings")

    def wait_for_close(self):
        wait_for(lambda: self.is_closed, "the connection to close")

    def _write(self):
        output = []
        while None not in output:
            with self.lock:
                self.lock.wait_for(lambda: self._output)
                output, self._output = self._output, []
            try:
                self.socket.sendall(b"".join(filter(None, output)))
            except OSError:
                pass  # tests cut connections
        shut(self.socket)

    def _read(self):
        try:
            with self.socket, self.socket.makefile("rb") as reader:
                if self.on_head:
                    reader.read(len(PREFACE))
                while len(start := reader.read(9)) == 9:
                    frame, size = frames.Frame.parse_frame_header(memoryview(start))
                    frame.parse_body(memoryview(reader.read(size)))
                    with self.lock:
                        self._take(frame)
                        self.lock.notify_all()
        except OSError:
            pass  # tests cut connections
        self.is_closed = True
        self.close()

    def _take(self, frame):
        stream = self.streams.get(frame.stream_id)
        match frame:
            case frames.SettingsFrame() if "ACK" not in frame.flags:
                self.settings |= frame.settings
                self.send(frames.SettingsFrame(flags=["ACK"]))
            case frames.WindowUpdateFrame():
                self.granted[frame.stream_id] += frame.window_increment
            case frames.GoAwayFrame():
                self.goaways.append((frame.last_stream_id, frame.error_code))
            case frames.RstStreamFrame() if stream:
                stream.error = frame.error_code
            case frames.HeadersFrame() | frames.ContinuationFrame():
                self._block.append(frame)
                if "END_HEADERS" in frame.flags:
                    self._take_head(stream or Stream(self, frame.stream_id))
            case frames.DataFrame():
                self._take_data(stream, frame)

    def _take_head(self, stream):
        block, self._block = self._block, []
        stream.heads.append(dict(self.decoder.decode(b"".join(part.data for part in block))))
        stream.has_ended = stream.ended_with_head = "END_STREAM" in block[0].flags
        if stream.id not in self.streams:
            self.streams[stream.id] = stream
            self.on_head(stream)

    def _take_data(self, stream, frame):
        stream.body += frame.data
        stream.has_ended = "END_STREAM" in frame.flags
        if frame.data:
            self.send(frames.WindowUpdateFrame(0, len(frame.data)))
            stream.unread += len(frame.data)
        if stream.is_read and not stream.has_ended:
            stream.read_on()


class Client(Connection):
    def __init__(self, port, before=b""):
        sock = socket.create_connection(("127.0.0.1", port))
        # Not left to a new thread, since a gateway that is full waits only briefly for it.
        sock.sendall(before + PREFACE)
        super().__init__(sock)
        self.authority = f"127.0.0.1:{port}"

    def open(self, method, path, *fields, ends=False, is_read=True):
        with self.lock:
            stream = Stream(self, 2 * len(self.streams) + 1)
            stream.is_read, self.streams[stream.id] = is_read, stream
            return stream.send_head([(":method", method), (":scheme", "http"), (":path", path),
                                     (":authority", self.authority), *fields], ends)

    def get(self, path, *fields, **options):
        return self.open("GET", path, *fields, ends=True, **options)

    def post(self, key, *fields, body=b'{"sku":"tea"}', user="ada"):
        """The same request as Gateway.post."""
        usual = [("content-type", "application/json"), ("idempotency-key", key),
                 ("authorization", user and f"Bearer {user}")]
        return self.open("POST", "/orders", *(field for field in usual if field[1]),
                         *fields).send_body(body)


def answer(status=201, body=None, headers=(), trailers=(), after=None):
    """A step that answers a whole request, once the event `after` is set."""
    def step(stream, run):
        stream.wait()
        if after is not None:
            after.wait(60)
        stream.send_head([(":status", str(status)), *headers])
        stream.send_body(json.dumps({"run": run}).encode() if body is None else body, not trailers)
        if trailers:
            stream.send_head(trailers, ends=True)
    return step


class Upstream:
    """Stream N is given to steps[N - 1] as soon as its head has come, and later ones to `default`.

    A step is a function of (stream, number), and has a thread of its own.
    """

    def __init__(self, *steps, default=None, settings=None):
        self.steps, self.default, self.settings = steps, default or answer(), settings
        self.streams, self.connections, self._lock = [], [], threading.Lock()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"h2c://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def wait_for_streams(self, count):
        wait_for(lambda: len(self.streams) >= count, f"the upstream to get stream {count}")
        return self.streams[count - 1]

    def close(self):
        shut(self._listener)
        self._listener.close()
        for connection in self.connections:
            connection.close()

    def _accept(self):
        while True:
            try:
                sock, _ = self._listener.accept()
            except OSError:
                return
            # No stream starts before its connection is in the list.
            with self._lock:
                self.connections.append(Connection(sock, self.settings, self._start))

    def _start(self, stream):
        with self._lock:
            self.streams.append(stream)
            run = len(self.streams)
        step = self.steps[run - 1] if run <= len(self.steps) else self.default
        stream.is_read = not hasattr(step, "pauses")
        threading.Thread(target=step, args=(stream, run), daemon=True).start()


def upstream(rig, *steps, **options):
    """As rig.upstream, but in HTTP/2."""
    return rig.closing(Upstream(*steps, **options))


def by_hand(stream, run):
    """A step that leaves the stream to the test."""


def unread(stream, run):
    """The same, and the request's window stays as it is until read_on()."""


unread.pauses = True
