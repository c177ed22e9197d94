"""The command line."""

from tileglass.base.collector import collect_only_new_objects

collect_only_new_objects()
