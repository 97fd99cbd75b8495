"""The name that agents import from this file. New code imports it from `de_monitor.langchain`."""

import monitor_client  # noqa: F401 - finds the package in a checkout

from de_monitor.langchain import DeMonitor

__all__ = ["DeMonitor"]
