"""The plugin's process: the handshake, its two sockets, and its end."""

import io
import os
import signal
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NoReturn

import grpc

from ._decoder import Decoder
from ._encoding import Encoding
from ._encoding_service import EncodingService
from ._records import Records
from ._service import Service
from ._wire import PACKAGE, messages
from ._workers import WORKER_VARIABLE, Pool, work

_PROTOCOL_VERSION = 1
# Threads start only as they are needed, and GetProgress must never wait for one.
_MAX_CALLS = 4096


def serve(decoder: Decoder | Encoding) -> NoReturn:
    """Makes this process the plugin of a decoder or an encoding, until the host ends it."""
    what = f"encoding {decoder.name}" if isinstance(decoder, Encoding) else f"format {decoder.format.name}"
    if os.environ.get("UNSPOOL_PLUGIN") != "decoder":
        sys.exit(
            f"This is unspool's decoder of the {what}, and unspool starts it by itself.\n"
            f"To install it: unspool plugin install {sys.argv[0]}"
        )
    if sys.platform == "win32":
        sys.exit("Decoders in Python need Unix sockets, which Python lacks on Windows.")
    if isinstance(decoder, Records):
        if descriptor := os.environ.pop(WORKER_VARIABLE, None):
            _print_at_once()
            work(decoder._loop, int(descriptor))
        decoder._pool = Pool()
    if lifeline := os.environ.get("UNSPOOL_LIFELINE_FD"):
        threading.Thread(target=_end_with_host, args=(int(lifeline),), daemon=True).start()

    folder = os.environ["PLUGIN_UNIX_SOCKET_DIR"]
    control_address, data_address = os.path.join(folder, "control"), os.path.join(folder, "data")
    service = (
        EncodingService(decoder, data_address) if isinstance(decoder, Encoding) else Service(decoder, data_address)
    )
    with socket.create_server(data_address, family=socket.AF_UNIX, backlog=socket.SOMAXCONN) as listener:
        control = _start_control(service, control_address)
        try:
            _shake_hands(control_address)
            listener.settimeout(None)  # A parser may have set a default for all sockets.
            while True:
                peer, _ = listener.accept()
                peer.settimeout(None)
                threading.Thread(target=service.read, args=(peer,), daemon=True).start()
        finally:
            control.stop(None)


def _start_control(service: Service | EncodingService, address: str) -> grpc.Server:
    methods = {"Hello": service.hello, "GetProgress": service.get_progress}
    if isinstance(service, EncodingService):
        methods["ParseSchema"] = service.parse_schema
    else:
        methods |= {"Probe": service.probe, "ListTopics": service.list_topics, "ListSplits": service.list_splits}
        methods["ListExtras"] = service.list_extras
    handlers = {
        name: grpc.unary_unary_rpc_method_handler(
            method,
            getattr(messages, f"{name}Request").FromString,
            getattr(messages, f"{name}Response").SerializeToString,
        )
        for name, method in methods.items()
    }
    server = grpc.server(
        ThreadPoolExecutor(_MAX_CALLS),
        [grpc.method_handlers_generic_handler(f"{PACKAGE}.Decoder", handlers)],
        options=[("grpc.max_receive_message_length", -1)],
    )
    server.add_insecure_port(f"unix:{address}")
    server.start()
    return server


def _print_at_once() -> None:
    # The host kills the process, so what a parser prints must not wait in a buffer.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")


def _shake_hands(address: str) -> None:
    _print_at_once()
    # The first line end closes whatever an import has printed.
    os.write(1, os.fsencode(f"\n1|{_PROTOCOL_VERSION}|unix|{address}|grpc\n"))


def _end_with_host(lifeline: int) -> None:
    with suppress(OSError):  # A wrapper script may have closed it.
        os.set_blocking(lifeline, True)
        while os.read(lifeline, 1):
            pass
        os.killpg(0, signal.SIGKILL)
