#!/bin/sh
# Puts back the settings of git's that biodctl key use replaced. It needs no biod.
repository='' file='' status=0

# Which file is the global one depends on the environment, and on whether ~/.gitconfig exists by now.
config() {
  if [ "$repository" ]; then
    git -C "$repository" config --local "$@"
  elif [ -e "$file" ]; then
    git -C / config --file "$file" "$@"
  else
    git -C / config --global "$@"
  fi
}

# put_back NAME VALUE [EARLIER...]: a setting that no longer has this value was changed since, and stays.
put_back() {
  # Status 1 means that it is not set.
  value=$(config --get "$1") || [ $? = 1 ] || status=1
  [ "$value" = "$2" ] || return 0
  name=$1 action=--replace-all
  shift 2
  [ $# != 0 ] || config --unset-all "$name" || status=1
  for earlier; do
    config "$action" "$name" "$earlier" || status=1
    action=--add
  done
}

# signs_with_another_ssh_key KEY
signs_with_another_ssh_key() {
  case $(config --get user.signingkey) in
  *"$1"*) false ;;
  key::* | ssh-* | */*) true ;;
  *) false ;;
  esac
}

trap 'exit "$status"' EXIT
