#!/bin/sh
# has-key SOCKET ID: ssh runs this for the hosts of biodctl key use. It fails unless biod's agent has the key in
# ID.pub, so that without biod, or without the key, ssh acts as it did before.
stem=$(dirname "$0")/$2
key=$(cut -d ' ' -f 2 "$stem.pub")
# The agent lists each key's certificates after it.
held=$(SSH_AUTH_SOCK=$1 ssh-add -L 2>/dev/null |
  awk -v key="$key" '$1 !~ /-cert-/ { its = $2 == key } its { print $2 }')
[ -n "$held" ] || exit 1

# Other runs of ssh may be reading the file.
save() {
  [ "$(cat "$1" 2>/dev/null)" = "$2" ] || { printf '%s\n' "$2" >"$1.$$" && mv "$1.$$" "$1"; }
}

# Under IdentitiesOnly, ssh offers only the certificates that it finds in files. It reads ID.certificates next.
umask 077
number=0 settings=
for certificate in ${held#"$key"}; do
  number=$((number + 1))
  save "$stem.$number-cert.pub" "$(cut -d ' ' -f 1 "$stem.pub")-cert-v01@openssh.com $certificate"
  settings="$settings
IdentityFile \"$stem.$number-cert.pub\""
done
save "$stem.certificates" "$settings" || true
