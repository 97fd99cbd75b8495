"""The name that agents import from this file. It comes from `de_monitor.langchain`."""

import monitor_client  # noqa: F401 - finds the package in a checkout

from de_monitor.langchain import DeMonitor

__all__ = ["DeMonitor"]
