// SPDX-License-Identifier: GPL-2.0
#include "containers/internal.h"

#include "kselftest_harness.h"

#define ID	"0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define OTHER	"ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff"
#define UID	"0a1b2c3d-1111-4222-8333-444455556666"
#define SLICE	"kubepods-burstable-pod0a1b2c3d_1111_4222_8333_444455556666.slice"

TEST(a_cgroup_name_gives_its_container_pod_and_unit)
{
	static const struct {
		const char *name, *id, *pod, *unit;
		uid_t user;
	} cases[] = {
		{ "/", "", "", "" },
		{ "/shop/db.service", "", "", "" },
		{ "/system.slice/_cpu.service/x.scope (removed)", "", "", "cpu.service" },
		{ "/../../system.slice/docker-" ID ".scope", ID, "", "docker-" ID ".scope" },
		{ "/docker/" ID " (removed)", ID, "", "" },
		{ "/docker/" ID "/kubepods/pod" UID "/" OTHER, ID, "", "" },
		{ "/docker/" ID "/kubelet.slice/kubelet-kubepods.slice/kubelet-" SLICE "/cri-containerd-"
		  OTHER ".scope", OTHER, UID, "" },
		{ "/docker/" ID "/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-burstable.slice", ID, "", "" },
		{ "/docker/" ID "0", "", "", "" },
		{ "/libpod_parent/libpod-conmon-" ID, "", "", "" },
		{ "/podcasts", "", "", "" },
		{ "/kubepods/pod" UID "/crio-" ID "/container", ID, UID, "" },
		{ "/kubepods.slice/kubepods-burstable.slice/" SLICE, "", UID, "" },
		{ "/a.service/" SLICE ":cri-containerd:" ID, ID, UID, "a.service" },
		{ "/user.slice/user-7.slice/user@7.service/user.slice/libpod-" ID ".scope", ID, "",
		  "user@7.service", 7 },
	};
	struct cgroup_parts parts;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		cgroup_parse(cases[i].name, &parts);
		EXPECT_STREQ(cases[i].id, parts.id);
		EXPECT_STREQ(cases[i].pod, parts.pod_uid);
		EXPECT_STREQ(cases[i].unit, parts.unit);
		EXPECT_EQ(cases[i].user, parts.user);
	}
}

TEST(some_managers_put_the_name_in_the_cgroup)
{
	static const char *const cases[][3] = {
		{ "/lxc.payload.web/system.slice/docker-" ID ".scope", "web", "/lxc" },
		{ "/user.slice/user-7.slice/user@7.service/app.slice/a.scope/lxc.payload.p_web", "p_web", "/lxc" },
		{ "/lxc/101/ns (removed)", "101", "/proxmox" },
		{ "/machine.slice/systemd-nspawn@box.service/payload", "box", "/nspawn" },
		{ "/machine.slice/machine-my\\x2dbox.scope", "my-box", "/nspawn" },
		{ "/ecs/0123/0123-4567", "0123-4567", "/ecs" },
		{ "/nomad.slice/share.slice/" UID ".web.scope", UID ".web", "/nomad" },
		{ "/nomad/" UID ".web", UID ".web", "/nomad" },
		{ "/lxc.monitor.web", "" },
		{ "/lxc.payload.", "" },
		{ "/lxc", "" },
		{ "/ecs/0123", "" },
		{ "/ecs/0123/" ID, "" },
		{ "/nomad.slice/docker-" ID ".scope", "" },
		{ "/machine.slice/machine-qemu\\x2d1\\x2dvm.scope/a.scope", "" },
	};
	struct cgroup_parts parts;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		cgroup_parse(cases[i][0], &parts);
		EXPECT_STREQ(cases[i][1], parts.container);
		if (cases[i][2])
			EXPECT_STREQ(cases[i][2], parts.runtime);
	}
}

static const struct workload *qualify(const char *cgroup, const char *container, const char *pod)
{
	static struct workload workload;
	struct cgroup_parts parts;

	cgroup_parse(cgroup, &parts);
	workload = (struct workload){ { container, pod } };
	return workload_qualify(&workload,
				(const char *[]){ parts.runtime, parts.kubelet, parts.slice });
}

/* An old recording has only plain names, so the cgroup must tell who manages a container. */
TEST(equal_names_are_told_apart_by_their_cgroups)
{
	static const char *const cases[][2] = {
		{ "/system.slice/docker-" ID ".scope", "db" },
		{ "/other.slice/docker-" OTHER ".scope (removed)", "db" },
		{ "/machine.slice/libpod-" ID ".scope/container", "db@/libpod/0" },
		{ "/machine.slice/machine-libpod_pod_1.slice/libpod-" OTHER ".scope", "db@/libpod/0" },
		{ "/user.slice/user-7.slice/user@7.service/user.slice/libpod-" ID ".scope", "db@/libpod/7" },
		{ "/staging/" ID, "db@/staging" },
		{ "/default/db", "db@/default" },
	};
	const struct workload *workload;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		EXPECT_STREQ(cases[i][1], qualify(cases[i][0], "db", NULL)->names[WORKLOAD_CONTAINER]);

	qualify("/kubepods.slice/" SLICE, NULL, "shop/db");
	workload = qualify("/a.service/" SLICE ":cri-containerd:" ID, "db", "shop/db");
	EXPECT_STREQ("shop/db", workload->names[WORKLOAD_POD]);
	workload = qualify("/k3s/kubepods/pod" UID, NULL, "shop/db");
	EXPECT_STREQ("shop/db@/k3s/kubepods", workload->names[WORKLOAD_POD]);
}

TEST(the_pods_of_one_controller_share_a_stem)
{
	EXPECT_EQ(strlen("shop/web"), pod_stem_length("shop/web-7d4b9c6f5-x2x4z"));
	EXPECT_EQ(strlen("shop/daily-report"), pod_stem_length("shop/daily-report-29301120-b8kqz"));
	EXPECT_EQ(strlen("shop/db-10"), pod_stem_length("shop/db-10"));
}

TEST(ids_are_shortened_but_not_the_names_of_files)
{
	static const struct {
		const char *text, *expected;
		bool is_file;
	} cases[] = {
		{ "/" SLICE "/crio-" ID ".scope",
		  "/kubepods-burstable-pod0a1b2c3d*.slice/crio-0123456789ab*.scope" },
		{ "/kubelet/pods/" UID "/" ID "/" ID, "/kubelet/pods/0a1b2c3d*/0123456789ab*/" ID, true },
		{ "/" ID "0/" UID "/pod", "/" ID "0/" UID "/pod" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *text = xstrdup(cases[i].text);

		shorten_ids(text, cases[i].is_file);
		EXPECT_STREQ(cases[i].expected, text);
		free(text);
	}
}

TEST_HARNESS_MAIN
