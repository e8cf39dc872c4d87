.. SPDX-License-Identifier: GPL-2.0

``--by`` *KEY*\ [,\ *KEY*...]
    Print one row for each combination of these keys: **cause**, **command**, **file**, **label**,
    **dir**, **mount**, **cgroup**, **container**, **pod** and **unit**. The keys become the row's
    columns, and the rows add up to the total.
``--depth`` *N*
    With the key **dir**, merge each directory into its ancestor *N* levels below ``--path``, or
    below the root. Without that key, merge each **cgroup** in the same way.
