#!/bin/sh
# git's gpg.ssh.program, written by biodctl key use, since git has no setting for an agent. It asks biod for biod's
# keys, and is ssh-keygen, or the program that git had before, for all others.
socket=@SOCKET@
other=$(git config --path biod.otherSigner || echo ssh-keygen)
[ "$2" = sign ] || exec "$other" "$@"

for word; do
  [ "${previous-}" != -f ] || file=$word
  previous=$word
done
if SSH_AUTH_SOCK=$socket ssh-add -L 2>/dev/null | cut -d ' ' -f 2 | grep '^AAAA' | grep -qFf - -- "$file"; then
  SSH_AUTH_SOCK=$socket exec ssh-keygen "$@"
fi
"$other" "$@" && exit
status=$?

undo=$(dirname "$0")/git-undo
if grep -os 'AAAA[^ ]*' -- "$file" | grep -qsFf - -- "$undo"; then
  cat >&2 <<ADVICE
git is set to sign with a key of biod's, but biod is not running or no longer has that key.
The setting is user.signingkey in $(git config --show-origin user.signingkey | cut -f 1 | sed 's/^file://').
To sign as you did before, run biodctl key unuse with the key's name.
If biod has been removed, put back your earlier git config with:
  sh "$undo"
ADVICE
fi
exit "$status"
