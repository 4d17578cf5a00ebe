"""`ppl lsp`"""

from argparse import Namespace

from ppl.cli.extras import needing


def main(options: Namespace) -> int:
    with needing("lsp"):
        from ppl.lsp.server import server

    server.start_io()
    return 0
