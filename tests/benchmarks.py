"""Lets tests use the measures of the scripts in `bench/`."""

import importlib
import os
import sys
from unittest import mock

from helpers import ROOT


def bench(name):
    with mock.patch.object(sys, "path", [str(ROOT / "bench"), *sys.path]), mock.patch.dict(os.environ):
        return importlib.import_module(name)
