# At the top of a checkout, with Swift 6.3 or later on the PATH:
#   rpmbuild -bb --build-in-place packaging/fedora/biod.spec
# With "--without compile" it packs the programs that are in .build/release already.
%bcond_without compile
%global debug_package %{nil}
%global selinux_module %{_datadir}/selinux/packages/targeted/biod.pp
%global folders PREFIX=%{_prefix} SBINDIR=%{_sbindir} PAMDIR=%{_libdir}/security
%global stacks AUTH_STACK=system-auth ACCOUNT_STACK=system-auth ZSHDIR=%{_datadir}/zsh/site-functions

Name:           biod
Version:        0.2.0
Release:        1%{?dist}
Summary:        Fingerprint login daemon and PAM module, in place of fprintd
License:        MIT

%if %{with compile}
BuildRequires:  libfprint-devel libgusb-devel pam-devel libsodium-devel sqlite-devel libcurl-devel libidn2-devel
BuildRequires:  libjose-devel libmicrohttpd-devel libpq-devel openssl-devel zxcvbn-c-devel
BuildRequires:  libadwaita-devel libfido2-devel
%endif
BuildRequires:  gettext libfprint make python3 selinux-policy-devel systemd-udev
Requires:       dbus gawk pam polkit systemd
Requires(post): gawk policycoreutils systemd
Provides:       fprintd = 1.94.2
Provides:       fprintd-pam = 1.94.2
Conflicts:      fprintd fprintd-pam

%description
biod logs users in by finger, passcode or password, locks fingers after five
wrong tries, and keeps prints sealed on disk. It serves the D-Bus API of
fprintd, and takes over the fingers that were enrolled with fprintd.

%package desktop
Summary:        Dialog and settings window for the biod fingerprint daemon
Requires:       biod = %{version}-%{release}
Requires:       adwaita-icon-theme /usr/bin/pkexec

%description desktop
When ssh, git or an app asks for a key or a secret, a dialog says who is asking.
The settings window manages fingers, the passcode, keys, secrets and the backup.

%package server
Summary:        Account server for signing in by finger
Requires(post): systemd

%description server
biod-server registers people, keeps their devices' public keys, checks signed
challenges and hands out tokens. It needs neither biod nor a reader.

%build
%if %{with compile}
make
%endif
mkdir -p .build/selinux
cp packaging/selinux/biod.* .build/selinux
make -C .build/selinux -f %{_datadir}/selinux/devel/Makefile biod.pp

%install
# Each package holds what its target installs. rpm compresses the man pages afterwards.
mkdir -p %{buildroot}
for target in install install-desktop install-server; do
  rm -rf .build/staged
  make $target DESTDIR="$PWD/.build/staged" DESKTOP=no %{folders} %{stacks}
  find .build/staged ! -type d -printf '/%%P\n' | sed -E -e '\|/man/|s|$|*|' \
    -e 's|^/etc/biod-server.conf|%%verify(not group) &|' \
    -e 's,.*/etc/(biod|pam.d/|xdg/),%%config(noreplace) &,' >.build/$target.files
  cp -a .build/staged/. %{buildroot}
done
install -D -m 644 .build/selinux/biod.pp %{buildroot}%{selinux_module}
install -D -m 644 -t %{buildroot}%{_datadir}/licenses/biod LICENSE
install -D -m 644 -t %{buildroot}%{_datadir}/doc/biod README.md docs/*.md

%post
systemd-sysusers %{_prefix}/lib/sysusers.d/biod.conf || :
# The labels come first: systemd gives the sockets the daemon's domain as it makes them.
if [ -e %{_sysconfdir}/selinux/targeted ]; then
  semodule -s targeted -X 200 -i %{selinux_module} &&
    restorecon -Ri %{_sbindir}/biod /run/biod /var/lib/biod || :
fi
if [ $1 = 1 ]; then
  systemctl enable biod.socket biod-import.service || :
  systemctl --global enable biod-agent.service || :
  echo "To turn finger login on: sudo authselect enable-feature with-fingerprint"
  %{_bindir}/biod-check-reader || :
fi

%posttrans
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload || :
  udevadm control --reload && udevadm trigger -s usb -s spidev -s misc -s hidraw || :
  systemctl try-restart biod.service || :
  for unit in biod.socket biod-import.service; do
    ! systemctl --quiet is-enabled $unit || systemctl --no-block start $unit || :
  done
fi

%preun
if [ $1 = 0 ]; then
  systemctl disable --now biod.socket biod.service biod-import.service || :
  systemctl --global disable biod-agent.service || :
fi

%postun
if [ $1 = 0 ] && [ -e %{_sysconfdir}/selinux/targeted ]; then
  semodule -s targeted -X 200 -r biod && restorecon -Ri /run/biod /var/lib/biod || :
fi

%post server
systemd-sysusers %{_prefix}/lib/sysusers.d/biod-server.conf && chgrp biod-server %{_sysconfdir}/biod-server.conf || :

%preun server
[ $1 != 0 ] || systemctl disable --now biod-server.service || :

%postun server
[ $1 = 0 ] || systemctl try-restart biod-server.service || :

%files -f .build/install.files
%license %{_datadir}/licenses/biod
%doc %{_datadir}/doc/biod
%{selinux_module}

%files desktop -f .build/install-desktop.files

%files server -f .build/install-server.files
%license %{_datadir}/licenses/biod
