"""`ppl kernel install`"""

import json
import sys
from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

from ppl.cli.extras import needing


def main(options: Namespace) -> int:
    with needing("notebook"):
        from ipykernel.kernelspec import KernelSpecManager, make_ipkernel_cmd

    spec = {
        # With -P, a file in a notebook's folder cannot stand in for a module of ours.
        "argv": make_ipkernel_cmd("ppl.kernel", python_arguments=["-P"]),
        "display_name": "ppl",
        "language": "ppl",
    }
    with TemporaryDirectory() as temporary:
        # The folder's permissions are copied, and a temporary one's are private.
        (folder := Path(temporary, "ppl")).mkdir()
        (folder / "kernel.json").write_text(json.dumps(spec, indent=2))
        place = KernelSpecManager().install_kernel_spec(
            str(folder),
            "ppl",
            user=not options.sys_prefix,
            prefix=sys.prefix if options.sys_prefix else None,
        )
    print(f"installed the kernel ppl in {place}")
    return 0
