.. SPDX-License-Identifier: GPL-2.0

Output
------

``--format`` **table** | **json** | **csv** | **prometheus**
    The output format. The default is **table**.

.. include:: format.inc

``-o``, ``--output`` [+]\ *COLUMN*\ [,\ *COLUMN*...]
    Choose the columns. A leading ``+`` adds them to the default ones. ``--help`` lists the columns
    of a command, and **pagecachetop**\ (8) defines them.
``--output-all``
    Show every column. In Prometheus format, containers, pods, units and command lines still become
    labels only if ``-o`` or ``--by`` names them.
``--sort`` *COLUMN*
    Sort by this column, which need not be shown. Amounts sort largest first, names and IDs in
    ascending order, and unknown values last.
``--limit`` *N*
    Show at most *N* rows; 0 shows all. The default is 20 for a table, 1000 for Prometheus, and all
    for JSON and CSV. The total always covers every row.
``--noheadings``
    Print only the rows of a table or CSV. A table then has full names and the host's paths.
