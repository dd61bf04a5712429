"""Where the records are: in a store that this process opens, or behind the claims service."""
import atexit
import functools
import os
import ssl
from collections.abc import Callable, Sequence

from .errors import StoreError
from .session import Body, Session

DEFAULT_URL = "http://127.0.0.1:8082"
BOTH_WAYS = (
    " Name a store, such as sqlite:onceguard.db, in $ONCEGUARD_STORE or Client(store=...). Or start"
    " `onceguard serve --claims 127.0.0.1:8082`, or name that service in $ONCEGUARD_CLAIMS_URL.")


class Client:
    """Make one for the program. It is safe across threads, event loops and forks.

    `store` is the URL of a store that this process opens. `namespace`, `former_namespace` and
    `encryption_keys` go with it, and mean what they do in a gateway's config.

    `url` names a claims service instead: http://, https:// or unix:/path. `token` defaults to
    $ONCEGUARD_CLAIMS_TOKEN. `timeout` is in seconds.

    With neither, it takes $ONCEGUARD_CLAIMS_URL, or else $ONCEGUARD_STORE, or else looks for a
    service at http://127.0.0.1:8082.
    """

    def __init__(self, url: str | None = None, token: str | None = None, *, timeout: float = 5,
                 tls: ssl.SSLContext | None = None, store: str | None = None,
                 namespace: str | None = None, former_namespace: str | None = None,
                 encryption_keys: Sequence[str] = ()) -> None:
        if url and store is not None:
            raise ValueError("give a store or the URL of a claims service, and not both")
        if isinstance(encryption_keys, str):
            raise TypeError("encryption_keys must be a list")
        if store is None:
            url = url or _variable("ONCEGUARD_CLAIMS_URL")
            store = None if url else _variable("ONCEGUARD_STORE")
        given = {"namespace": namespace, "former_namespace": former_namespace,
                 "encryption_keys": list(encryption_keys) or None}
        options = {name: value for name, value in given.items() if value is not None}
        if store is None and options:
            raise ValueError(f"{min(options)} goes with a store; a claims service has its own")
        self.timeout = timeout
        self._new_session = (_with_service(url, token, tls) if store is None
                             else _with_store(store.strip(), options))
        self._current = self._new_session(timeout)
        atexit.register(self._at_exit)

    def close(self) -> bool:
        """Waits up to `timeout` for unwritten endings, and says whether all were written.
        A store is then closed, unless work still runs on it."""
        atexit.unregister(self._at_exit)
        return self._session().close()

    def _at_exit(self) -> None:
        self._session().at_exit()

    def _session(self) -> Session:
        # Some servers fork from C, which runs no at-fork hook.
        if self._current.pid != os.getpid():
            inherited, made = self._current, self._new_session(self.timeout)
            # Of threads that get here at once, all must take the same one.
            if inherited.pid != made.pid:
                self._current = vars(inherited).setdefault(f"in_{made.pid}", made)
        return self._current


def _variable(name: str) -> str | None:
    return os.environ.get(name, "").strip() or None


# Each way imports only its own modules.
def _with_service(url: str | None, token: str | None,
                  tls: ssl.SSLContext | None) -> Callable[[float], Session]:
    from .service import ServiceSession
    from .transport import Transport

    return functools.partial(ServiceSession, functools.partial(
        Transport, (url or DEFAULT_URL).strip(), token or _variable("ONCEGUARD_CLAIMS_TOKEN"), tls,
        advice="" if url else BOTH_WAYS))


def _with_store(url: str, options: Body) -> Callable[[float], Session]:
    try:
        from . import engine
    except ImportError as error:
        raise StoreError(
            "This installation of onceguard cannot load its native library, so it cannot open a "
            "store itself. Install the wheel for x86-64 Linux. Or start `onceguard serve --claims "
            "127.0.0.1:8082 --store URL`, and name that service in $ONCEGUARD_CLAIMS_URL."
        ) from error
    return functools.partial(engine.EngineSession, engine.Store(url, options))


_default: dict[str, Client] = {}


def default_client() -> Client:
    if not _default:
        # Threads may get here at once, and two `memory` stores would not stop a duplicate.
        made = Client()
        if _default.setdefault("client", made) is not made:
            made.close()
    return _default["client"]


def replace_default_client(client: Client | None) -> Client | None:
    previous = _default.pop("client", None)
    if client:
        _default["client"] = client
    return previous
