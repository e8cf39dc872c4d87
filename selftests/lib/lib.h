/* SPDX-License-Identifier: GPL-2.0 */
/* The one header that a test includes. A library call that fails ends the case as failed. */
#ifndef SELFTESTS_LIB_H
#define SELFTESTS_LIB_H

#include "kselftest_harness.h"

#include "cgroup.h"
#include "command.h"
#include "files.h"
#include "module.h"
#include "report.h"
#include "scratch.h"
#include "suite.h"
#include "trace.h"
#include "util.h"

/* Only a guard against hangs: an emulated debug kernel is some 100 times slower than a real one. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 600

/* In place of TEST_HARNESS_MAIN. Every case starts as root, with the module loaded. */
#define PAGECACHE_TEST_MAIN				\
	int main(int argc, char **argv)			\
	{						\
		suite_start();				\
		exit(test_harness_run(argc, argv));	\
	}

#endif
