"""One request through a provider's client, with limits on the whole of its time and size."""

import threading
import time
from collections.abc import Callable
from importlib import import_module
from typing import Any, Protocol

from pytest_fairness.models._hosted._address import Address
from pytest_fairness.models._hosted._faults import Fault, from_response

MAX_RESPONSE_BYTES = 64 * 2**20
_CONNECT_SECONDS = 10.0
_POLL_SECONDS = 0.05


class Transport(Protocol):
    address: Address

    def post(self, path: str, body: dict[str, Any], timeout: float) -> str | Fault:
        """The body of the response, or a fault. Either may repeat a credential."""


class Exchange(threading.Thread):
    """A client's own time-out restarts with each byte, so the request is watched from outside."""

    def __init__(self, send: Callable[[], str | Fault]) -> None:
        super().__init__(daemon=True)
        self._send = send
        self.response: Any = None
        self.outcome: str | Fault = Fault("transient", "the request ended without a result")

    def run(self) -> None:
        self.outcome = self._send()


def _note_response(response: Any) -> None:
    if isinstance(exchange := threading.current_thread(), Exchange):
        exchange.response = response


class ClientTransport:
    def __init__(self, package: str, make_client: Callable[..., Any], address: Address) -> None:
        self.address = address
        self._package = package
        self._make_client = make_client
        self._client: Any = None
        self._lock = threading.Lock()

    def post(self, path: str, body: dict[str, Any], timeout: float) -> str | Fault:
        package = import_module(self._package)
        try:
            with self._lock:
                self._client = self._client or self._make_client(
                    package,
                    http_client=package.DefaultHttpxClient(
                        event_hooks={"response": [_note_response]}
                    ),
                    **self.address.client_arguments(package.Omit()),
                )
        except Exception as error:
            return Fault("rejected", f"{type(error).__name__}: {error}")

        exchange = Exchange(lambda: self._send(package, path, body, timeout))
        deadline = time.monotonic() + timeout
        exchange.start()
        while True:
            exchange.join(_POLL_SECONDS)
            response = exchange.response
            if response is not None and response.num_bytes_downloaded > MAX_RESPONSE_BYTES:
                fault = too_large()
            elif not exchange.is_alive():
                return exchange.outcome
            elif time.monotonic() > deadline:
                fault = timed_out(timeout)
            else:
                continue
            if response is not None:
                response.close()
            return fault

    def _send(self, package: Any, path: str, body: dict[str, Any], timeout: float) -> str | Fault:
        options = {
            # A redirect could take the key to another host.
            "follow_redirects": False,
            "timeout": package.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS)),
        }
        try:
            return str(self._client.post(path, body=body, cast_to=str, options=options))
        except package.APIStatusError as error:
            # An abandoned response is closed before its body has been read.
            text = error.response.text if error.body is not None else ""
            return from_response(error.response.status_code, text, error.response.headers)
        except package.APITimeoutError:
            return timed_out(timeout)
        except package.APIConnectionError as error:
            return Fault("transient", f"no connection: {error.__cause__ or error}")
        except Exception as error:
            return Fault("rejected", f"{type(error).__name__}: {error}")


def too_large() -> Fault:
    return Fault("transient", f"a response of over {MAX_RESPONSE_BYTES:,} bytes")


def timed_out(timeout: float) -> Fault:
    return Fault("transient", f"no reply within timeout={timeout:g} seconds")
