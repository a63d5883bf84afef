import sys

from themery.core import memory

sys.modules[__name__] = memory
