.. SPDX-License-Identifier: GPL-2.0

``--table-size`` *SIZE*
    The size of the kernel's counter table, from 64K to 256M. The default is 16M. Activity that
    does not fit is added up in a row named ``other``.
