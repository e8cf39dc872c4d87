# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The download cache, and Debian's archive seen through a private apt state, so
# that fetching needs no root and changes nothing on the machine.

# shellcheck disable=SC2034 # for the scripts that source this
CACHE=${PAGECACHETOP_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/pagecachetop}
KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg
PATH=$PATH:/usr/sbin:/sbin

say()
{
	echo "${0##*/}: $*" >&2
}

die()
{
	say "$@"
	exit 1
}

# cached DIR COMMAND...: run "COMMAND... DIR" unless it has succeeded before.
cached()
{
	local dir=$1
	shift

	[ -e "$dir/.complete" ] && return
	mkdir -p "${dir%/*}"
	(
		flock 9
		[ -e "$dir/.complete" ] && exit
		rm -rf "$dir"
		mkdir "$dir"
		"$@" "$dir" >&2
		touch "$dir/.complete"
	) 9>"$dir.lock"
}

# mirror SUITE: the URI from which this machine's apt takes SUITE.
mirror()
{
	local uri

	# shellcheck disable=SC2016 # apt expands these
	uri=$(apt-get indextargets --no-release-info \
		--format '$(RELEASE) $(COMPONENT) $(REPO_URI)' |
		awk -v suite="$1" '$1 == suite && $2 == "main" && !n++ { print $3 }')
	[ -n "$uri" ] || die "apt has no source for $1; add one to /etc/apt/sources.list"
	echo "$uri"
}

# archive TOOL ARGS...: apt-get or apt-cache, on the suite of archive_open.
archive()
{
	local tool=$1
	shift

	"$tool" -qq -o Dir::Etc::SourceList="$APT/sources.list" \
		-o Dir::Etc::SourceParts=/dev/null -o Dir::State::Lists="$APT/lists" \
		-o Dir::State::status=/dev/null -o Dir::Cache="$APT" \
		-o Dir::Cache::pkgcache=pkgcache.bin -o Acquire::Retries=3 \
		-o APT::Architecture="${APT_ARCH:-amd64}" -o APT::Architectures="${APT_ARCH:-amd64}" \
		-o Acquire::Languages=none -o APT::Sandbox::User="$(id -un)" "$@"
}

# archive_open SUITE DIR: read the package lists into DIR.
archive_open()
{
	local main security

	APT=$2
	mkdir -p "$APT"/{archives,lists}/partial
	main=$(mirror bookworm)
	echo "deb [signed-by=$KEYRING] $main $1 main" >"$APT/sources.list"
	if [ "$1" = bookworm ]; then
		security=$(mirror bookworm-security)
		echo "deb [signed-by=$KEYRING] $security $1-security main" >>"$APT/sources.list"
	fi
	archive apt-get update --error-on=any
}

# depends PACKAGE: the names of its direct dependencies.
depends()
{
	archive apt-cache depends "$1" | awk '$1 == "Depends:" { print $2 }'
}

# extract DIR: move the contents of the packages that were downloaded into DIR.
extract()
{
	local deb

	for deb in "$APT"/archives/*.deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink -C "$1" \
			--exclude=./usr/share/{doc,locale,man}
		rm "$deb"
	done
}

# unpack DIR PACKAGE...
unpack()
{
	(cd "$APT/archives" && archive apt-get download "${@:2}")
	extract "$1"
}

# unpack_with_dependencies DIR PACKAGE...
unpack_with_dependencies()
{
	archive apt-get install --download-only --no-install-recommends -o Debug::NoLocking=1 "${@:2}"
	extract "$1"
}
