.. SPDX-License-Identifier: GPL-2.0

File selection
--------------

A path selects the files at or under it, including the mounts below it. A file with several names
counts once. Filters of the same kind are ORed, and different kinds are ANDed.

``--files-from`` *FILE*
    Read more paths from *FILE*, one per line; ``-`` is standard input. An empty list selects
    nothing. If a path does not exist as written, it is tried again with its ``\xHH`` escapes
    decoded, so the names that **ls** prints can be piped in.
``-0``, ``--null``
    Paths in ``--files-from`` end with a NUL instead of a newline.
``--include`` *GLOB*
    Select only files whose name matches. Can be repeated.
``--exclude`` *GLOB*
    Skip files whose name matches, and matching directories below a path. Can be repeated, and
    overrides ``--include``.
``--one-file-system``
    Skip the mounts below each path, bind mounts included.
``--follow``
    Follow symbolic links to files and to directories.
``--no-follow``
    Ignore the symbolic links found under a directory.
``--max-file-size`` *SIZE*
    Skip files larger than *SIZE*.
``--range`` [*FROM*]-[*TO*]
    Select only the pages that overlap this byte range of each file. *TO* is exclusive. The **size**
    column is then the size of the selected part.
``-p``, ``--pid`` *PID*
    Select the files that this process has open or mapped.
``--children``
    With ``-p``, select the files of its descendants too.
``--cgroup`` *PATH*
    Select only the pages charged to this cgroup or below it. Give the name from
    /proc/*PID*/cgroup, or the cgroup's directory.

.. include:: workloads.inc

**pagecachetop**\ (8) has the rules for globs and symbolic links.
