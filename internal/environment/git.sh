#!/usr/bin/env bash
# Stands in for git where the repository lies outside the workspace. It runs the real one under /repository,
# where git's folder and a second view of the workspace lie to each other as they do on the host.

# Sandpiper fills these in: git's folder, the top of the work tree, and the workspace's path from there.
git_dir='' top='' folder=''

# The real git comes first from here on. It still finds the other stand-ins, such as git-lfs.
PATH=${PATH//"${BASH_SOURCE[0]%/*}:"/}:${BASH_SOURCE[0]%/*}

options=()
while (($#)); do
	case $1 in
	-C)
		cd -- "${2:-.}" || exit 128
		shift
		;;
	-c | --namespace | --config-env)
		options+=("$1" "${2-}")
		shift
		;;
	--git-dir* | --work-tree* | --bare) exec git "${options[@]}" "$@" ;;
	-*) options+=("$1") ;;
	*) break ;;
	esac
	shift
done

cd -P . || exit 128
view=$top${folder:+/$folder}
case ${GIT_DIR+given}$PWD/ in
/workspace/*) here=$view${PWD#/workspace} ;;
"$top"/*) here=$PWD ;;
*) exec git "${options[@]}" "$@" ;;
esac
case ${1-} in
# These write files, which they can only do in the workspace itself.
init | clone) exec git "${options[@]}" "$@" ;;
apply | merge-file) GIT_DIR=/dev/null exec git "${options[@]}" "$@" ;;
esac

arguments=()
for argument; do
	[[ $argument/ != /workspace/* ]] || argument=$view${argument#/workspace}
	arguments+=("$argument")
done

# A repository further in is git's own to find. A submodule names its folder by a path that holds only in the view.
inner=$here
while [[ $inner == "$top"/* ]]; do
	[[ ! -d $inner/.git ]] || exec git "${options[@]}" "$@"
	if [[ -f $inner/.git ]]; then
		cd -- "$here" && exec git "${options[@]}" "${arguments[@]}"
	fi
	inner=${inner%/*}
done

cd -- "$here" || exit 128
export GIT_DIR=$git_dir GIT_WORK_TREE=$top
if [[ -z $folder || ! -f $git_dir/index || -n ${GIT_INDEX_FILE-} ]]; then
	exec git "${options[@]}" "${arguments[@]}"
fi

# The rest of the work tree is not here. A copy of the index tells git so, or it would list all of that as deleted.
scratch=$(mktemp -d /tmp/.git-index.XXXXXX) || exit 128
trap 'chmod u+w "$scratch"; rm -rf "$scratch"' EXIT
export GIT_INDEX_FILE=$scratch/index
cp --preserve=timestamps "$git_dir/index" "$GIT_INDEX_FILE" || exit 128
git -C "$top" ls-files -z -t -- . ":(exclude,literal)$folder" | LC_ALL=C sed -z -n 's/^[Hh] //p' |
	git -C "$top" -c core.splitIndex=false -c core.hooksPath=/dev/null update-index -z --skip-worktree --stdin || exit 128
# Like the real index, it takes no change.
chmod a-w "$scratch"
git "${options[@]}" "${arguments[@]}"
