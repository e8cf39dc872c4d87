// SPDX-License-Identifier: GPL-2.0
#include <json.h>

#include "random.h"
#include "containers/containers.h"

#include "kselftest_harness.h"

#define ID	"0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define OTHER	"ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff"
#define UID	"0a1b2c3d-1111-4222-8333-444455556666"
#define SLICE	"kubepods-burstable-pod0a1b2c3d_1111_4222_8333_444455556666.slice"

TEST(a_cgroup_tells_what_it_is_in)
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

static const struct workload *tell(const char *cgroup, const char *container, const char *pod)
{
	static struct workload workload;
	struct cgroup_parts parts;

	cgroup_parse(cgroup, &parts);
	workload = (struct workload){ { container, pod } };
	return workload_qualify(&workload, (const char *[]){ parts.runtime, parts.kubelet, parts.slice });
}

/* An old recording has only plain names, so the cgroup must tell who manages a container. */
TEST(namesakes_differ_by_their_cgroups)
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

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		EXPECT_STREQ(cases[i][1], tell(cases[i][0], "db", NULL)->names[WORKLOAD_CONTAINER]);

	tell("/kubepods.slice/" SLICE, NULL, "shop/db");
	EXPECT_STREQ("shop/db", tell("/a.service/" SLICE ":cri-containerd:" ID, "db", "shop/db")->names[WORKLOAD_POD]);
	EXPECT_STREQ("shop/db@/k3s/kubepods", tell("/k3s/kubepods/pod" UID, NULL, "shop/db")->names[WORKLOAD_POD]);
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

static const char *random_text(void)
{
	static const char *const texts[] = { "Name", "", "\\", "\"", "\\\"Name\":", "}],{[", "\n\xc3\xa9" };

	return texts[random_below(ARRAY_SIZE(texts))];
}

static struct json_object *random_json(unsigned int depth)
{
	const size_t type = random_below(depth ? 6 : 2);
	struct json_object *json = type == 0 ? json_object_new_string(random_text()) :
				   type == 1 ? json_object_new_int(7) :
				   type == 2 ? json_object_new_array() : json_object_new_object();

	for (size_t left = type < 2 ? 0 : random_below(5); left; left--) {
		if (type == 2)
			json_object_array_add(json, random_json(depth - 1));
		else
			json_object_object_add(json, random_text(), random_json(depth - 1));
	}
	return json;
}

/* Returns how many strings were compared, or a negative number if they differ. */
static int compare(struct json_object *json, const char *text)
{
	int count = 0;

	if (json_object_is_type(json, json_type_string)) {
		char *found = skim_string(text);

		count = found && !strcmp(found, json_object_get_string(json)) ? 1 : -ROUNDS;
		free(found);
	} else if (json_object_is_type(json, json_type_array)) {
		text = skim_first(text);
		for (size_t i = 0; i < json_object_array_length(json); i++, text = skim_next(text))
			count += compare(json_object_array_get_idx(json, i), text);
		count = text ? -ROUNDS : count;
	} else if (json_object_object_get(json, "Name")) {
		count = compare(json_object_object_get(json, "Name"), skim_member(text, "Name"));
	} else if (skim_member(text, "Name")) {
		count = -ROUNDS;
	}
	return count;
}

TEST(skimming_finds_what_parsing_does)
{
	int strings = 0;

	for (int round = 0; round < ROUNDS; round++) {
		struct json_object *json = random_json(3);
		const char *text = json_object_to_json_string_ext(json, round % 4);
		char *cut = xasprintf("%.*s", (int)random_below(strlen(text)), text);
		const int count = compare(json, text);

		ASSERT_LE(0, count)
			TH_LOG("%s", text);
		strings += count;
		/* For the sanitizer, which sees any read past its end. */
		compare(json, cut);
		free(cut);
		json_object_put(json);
	}
	EXPECT_GT(strings, ROUNDS / 10);
}

TEST_HARNESS_MAIN
