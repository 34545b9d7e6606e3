# At the top of a checkout, with Swift 6.3 or later on the PATH:
#   rpmbuild -bb --build-in-place packaging/fedora/biod.spec
# With "--without compile" it packs the programs that are in .build/release already.
%bcond_without compile
%global debug_package %{nil}
%global selinux_module %{_datadir}/selinux/packages/targeted/biod.pp
%global folders PREFIX=%{_prefix} SBINDIR=%{_sbindir} PAMDIR=%{_libdir}/security
%global stacks AUTH_STACK=system-auth ACCOUNT_STACK=system-auth ZSHDIR=%{_datadir}/zsh/site-functions

Name:           biod
Version:        0.1.0
Release:        1%{?dist}
Summary:        Fingerprint login daemon and PAM module, in place of fprintd
License:        MIT

%if %{with compile}
BuildRequires:  libfprint-devel libgusb-devel pam-devel libsodium-devel sqlite-devel libcurl-devel libidn2-devel
BuildRequires:  libjose-devel libmicrohttpd-devel libpq-devel openssl-devel zxcvbn-c-devel
%endif
BuildRequires:  libfprint make python3 selinux-policy-devel systemd-udev
Requires:       dbus pam polkit systemd
Requires(post): policycoreutils systemd
Provides:       fprintd = 1.94.2
Provides:       fprintd-pam = 1.94.2
Conflicts:      fprintd fprintd-pam

%description
biod logs users in by finger, passcode or password, locks fingers after five
wrong tries, and keeps prints sealed on disk. It serves the D-Bus API of
fprintd, and takes over the fingers that were enrolled with fprintd.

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
make install install-server DESTDIR=%{buildroot} %{folders} %{stacks}
install -D -m 644 .build/selinux/biod.pp %{buildroot}%{selinux_module}
install -D -m 644 -t %{buildroot}%{_datadir}/licenses/biod LICENSE
install -D -m 644 -t %{buildroot}%{_datadir}/doc/biod README.md docs/*.md

%post
# The labels come first: systemd gives the sockets the daemon's domain as it makes them.
if [ -e %{_sysconfdir}/selinux/targeted ]; then
  semodule -s targeted -X 200 -i %{selinux_module} &&
    restorecon -Ri %{_sbindir}/biod /run/biod /var/lib/biod || :
fi
if [ $1 = 1 ]; then
  systemctl enable biod.socket biod-import.service || :
  systemctl --global enable biod-agent.service || :
  echo "To turn finger login on: sudo authselect enable-feature with-fingerprint"
fi

%posttrans
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload || :
  udevadm control --reload && udevadm trigger --subsystem-match=usb --subsystem-match=spidev || :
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

%files
%license %{_datadir}/licenses/biod
%doc %{_datadir}/doc/biod
%config(noreplace) %{_sysconfdir}/biod.conf
%config(noreplace) %{_sysconfdir}/pam.d/biod
%{_sysconfdir}/shadow-maint/userdel-post.d/biod
%{_sbindir}/biod
%{_bindir}/biodctl
%{_bindir}/biod-account
%{_bindir}/biod-agent
%{_bindir}/fprintd-*
%{_libdir}/security/pam_*.so
%{_prefix}/lib/systemd/system/biod.*
%{_prefix}/lib/systemd/system/biod-import.service
%{_prefix}/lib/systemd/user/biod-agent.service
%{_prefix}/lib/udev/rules.d/72-biod.rules
%{_datadir}/bash-completion/completions/biodctl
%{_datadir}/dbus-1/*/*
%{_datadir}/fish/vendor_completions.d/biodctl.fish
%{_datadir}/metainfo/*
%{_datadir}/polkit-1/actions/org.biod.policy
%{_datadir}/zsh/site-functions/_biodctl
%{_mandir}/man1/*
%{_mandir}/man5/biod.conf.5*
%{_mandir}/man8/biod.8*
%{_mandir}/man8/pam_*
%{selinux_module}

%files server
%license %{_datadir}/licenses/biod
%config(noreplace) %verify(not group) %{_sysconfdir}/biod-server.conf
%{_sbindir}/biod-server
%{_prefix}/lib/systemd/system/biod-server.service
%{_prefix}/lib/sysusers.d/biod-server.conf
%{_mandir}/man[58]/biod-server.*
