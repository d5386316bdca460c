#!/usr/bin/env python3
"""Runs ClickHouse's server on ./config.xml until standard input closes.

The chdb package beside this file holds the whole server. Its library is a
Python extension, so only Python can load it.
"""
import ctypes
import os
import pathlib
import sys
import threading


def exit_with_parent():
    try:
        while os.read(0, 4096):
            pass
    finally:  # a closed terminal raises an error
        os._exit(0)


# These builds leave out base64, which ClickHouse's own have. Erase decodes message ids with it.
digit = "position('ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/', substring(text, intDiv(i * 4, 3) + {}, 1)) - 1"
functions = pathlib.Path("data/user_defined")
functions.mkdir(parents=True, exist_ok=True)
(functions / "function_tryBase64Decode.sql").write_text(f"""CREATE FUNCTION tryBase64Decode AS text -> arrayStringConcat(arrayMap(
    i -> char(bitShiftRight(({digit.format(1)}) * 64 + {digit.format(2)}, 4 - i % 3 * 2)), range(intDiv(length(text) * 3, 4))))""")

# The server forgets settings from its command line when it reloads, which it does at the start.
settings = pathlib.Path("config.d")
settings.mkdir(exist_ok=True)
(settings / "server.xml").write_text("""<clickhouse>
  <logger><log>server.log</log><level>warning</level><console>0</console></logger>
  <access_control_path>access</access_control_path>
  <!-- chdb makes its store of SQL functions on first use, with no lock. Two threads that
       get there together crash the server, so a restart loads its tables one at a time. -->
  <async_load_databases>0</async_load_databases>
  <tables_loader_foreground_pool_size>1</tables_loader_foreground_pool_size>
</clickhouse>
""")

threading.Thread(target=exit_with_parent, daemon=True).start()
os.environ["CLICKHOUSE_WATCHDOG_ENABLE"] = "0"  # or killing this process would leave a fork of it
library = ctypes.CDLL(str(next(pathlib.Path(__file__).parent.glob("chdb/_chdb*.so"))))
main = library["_Z25mainEntryClickHouseServeriPPc"]  # mainEntryClickHouseServer(int, char**)
arguments = [b"clickhouse-server", b"--config-file=config.xml"]
sys.exit(main(len(arguments), (ctypes.c_char_p * (len(arguments) + 1))(*arguments, None)))
