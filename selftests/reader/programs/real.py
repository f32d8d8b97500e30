# SPDX-License-Identifier: GPL-2.0
"""real.py suite|server|imports: that, for ever. SIGUSR1 prints the stack."""

import faulthandler
import importlib
import io
import signal
import sys
import threading
import unittest
import urllib.request
import warnings
import wsgiref.simple_server


def suite():
    names = "json", "decimal", "dataclasses", "generators", "coroutines", "difflib", "statistics"
    tests = unittest.defaultTestLoader.loadTestsFromNames([f"test.test_{name}" for name in names])
    unittest.TextTestRunner(io.StringIO()).run(tests)


def server():
    import flask

    def fetch():
        while True:
            opener.open(f"http://127.0.0.1:{httpd.server_port}/200").read()

    app = flask.Flask("shop")
    app.route("/<int:count>")(lambda count: flask.render_template_string(
        "{% for n in range(count) %}<li>{{ n | string | upper }}{% endfor %}", count=count))
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    wsgiref.simple_server.WSGIRequestHandler.log_message = lambda *_: None
    httpd = wsgiref.simple_server.make_server("127.0.0.1", 0, app)
    threading.Thread(target=fetch, daemon=True).start()
    httpd.serve_forever()


def imports():
    before = set(sys.modules)
    for name in "asyncio", "pydoc", "xml.dom.minidom", "logging.config", "tarfile", "mailbox":
        importlib.import_module(name)
    for name in set(sys.modules) - before:
        if not name.startswith("_"):
            del sys.modules[name]


warnings.simplefilter("ignore")
faulthandler.register(signal.SIGUSR1, all_threads=False)
signal.raise_signal(signal.SIGWINCH)
while True:
    globals()[sys.argv[1]]()
