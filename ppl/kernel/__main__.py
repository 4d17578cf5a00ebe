"""Starts the kernel, for the connection file on the command line."""

import os

from ipykernel.kernelapp import IPKernelApp

from ppl.kernel.kernel import PplKernel

if __name__ == "__main__":
    # As for the command: our matrices are too small to gain from threads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    IPKernelApp.launch_instance(kernel_class=PplKernel)
