import sys

from themery.core import mmap

sys.modules[__name__] = mmap
