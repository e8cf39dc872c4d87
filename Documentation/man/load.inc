.. SPDX-License-Identifier: GPL-2.0

``--rate`` *SIZE*
    Read at most *SIZE* per second.
``--jobs`` *N*
    Keep up to *N* reads of 128 KiB in flight, from 1 to 4096. The default is 128. The reads in
    flight never take more than an eighth of the available memory.

.. include:: charge.inc
.. include:: dry-run.inc
