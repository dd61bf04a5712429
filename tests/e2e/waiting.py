"""Waiting for conditions, since a loaded machine makes any fixed pause too short."""
import random
import socket
import time
from concurrent.futures import ThreadPoolExecutor


def wait_for(condition, what, seconds=30):
    """Returns the condition's first true value."""
    give_up = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > give_up:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(0.02)
    return value


def in_background(function, *args, **kwargs):
    """Returns a future."""
    pool = ThreadPoolExecutor(1)
    future = pool.submit(function, *args, **kwargs)
    pool.shutdown(wait=False)
    return future


def at_once(count, function):
    """Calls function(0) to function(count - 1), each on a thread, and returns the results."""
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(function, range(count)))


def is_listening(port):
    with socket.socket() as sock:
        return sock.connect_ex(("127.0.0.1", port)) == 0


def free_port():
    """Random, since other tests choose too, and below the ports of outgoing connections."""
    while True:
        port = random.SystemRandom().randrange(10_000, 20_000)
        try:
            socket.create_server(("127.0.0.1", port)).close()
            return port
        except OSError:
            continue
