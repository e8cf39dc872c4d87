.. SPDX-License-Identifier: GPL-2.0

EXIT STATUS
===========

0 if every report was complete, 2 for a usage error, and 3 if a report was incomplete or nothing
could be measured. With a *COMMAND*, the exit status is that of the command; **pagecachetop**\ (8)
lists the exceptions.
