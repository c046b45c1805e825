# rpmbuild -tb steward-VERSION.tar.gz, on a host with the Slurm that it is to run with.
#   --define 'slurm_root /opt/slurm'   for a Slurm that no package holds
#   --define 'toolset 13'              another gcc-toolset, on Enterprise Linux 9
%global slurm_header %{?slurm_root}%{!?slurm_root:%{_prefix}}/include/slurm/slurm_version.h
%global slurm %(n=$(sed -n 's/^#define SLURM_VERSION_NUMBER *//p' %{slurm_header} 2>/dev/null); \
  printf %%d.%%02d $((${n:-0} >> 16)) $((${n:-0} >> 8 & 255)))
%if 0%{?slurm_root:1}
%global plugins %(ls -d %{slurm_root}/lib*/slurm | head -n 1)
%global __requires_exclude ^libslurm
%global __brp_check_rpaths %{nil}
%define needs_slurm() %{nil}
%else
%global plugins %{_libdir}/slurm
# Any patch release of the same major release will do.
%define needs_slurm() Requires: (%1 >= %{slurm} with %1 < %{slurm}.1000)
%endif
%if 0%{?rhel} == 9
%{!?toolset:%global toolset 14}
%endif
# CMake switches link-time optimisation on itself.
%global _lto_cflags %{nil}
%global units %{_prefix}/lib/systemd/system
%global completions %{_datadir}/bash-completion/completions
# Other packages must not depend on the plugins as libraries.
%global __provides_exclude_from ^%{plugins}/

Name:           steward
Version:        0.2.0
Release:        1.slurm%{slurm}%{?dist}
Summary:        Site policy and tools for Slurm, for every host
License:        GPL-2.0-or-later AND MIT
Source0:        steward-%{version}.tar.gz
%if 0%{?toolset}
BuildRequires:  gcc-toolset-%{toolset}-gcc-c++, gcc-toolset-%{toolset}-annobin-plugin-gcc
%else
BuildRequires:  gcc-c++ >= 12
%endif
%{!?slurm_root:BuildRequires: slurm-devel}
# BaseOS, AppStream and CRB.
BuildRequires:  cmake >= 3.20, make, lua-devel, sqlite-devel >= 3.34, libcurl-devel, libpq-devel >= 13
BuildRequires:  gnutls-devel, openssl-devel, librabbitmq-devel, libmicrohttpd-devel, munge-devel
# EPEL.
BuildRequires:  fmt-devel >= 8.1, yaml-cpp-devel, simdjson-devel, cli11-devel, json-devel, re2-devel
BuildRequires:  lowdown, zlib-devel
Requires:       diffutils, util-linux
%{needs_slurm slurm}
Recommends:     patch

%description
The steward command, the manual, and the SPANK plugins, which every host that
reads plugstack.conf must have. No package of Steward switches anything on.

%package controller
Summary:        Steward's submit plugin, and stewardd
Requires:       steward = %{version}-%{release}
%{needs_slurm slurm-slurmctld}
Recommends:     logrotate
%description controller
The submit plugin, and stewardd, which keeps the ledger and serves metrics.

%package node
Summary:        Steward's health checks, scratch and resctrl groups
Requires:       steward = %{version}-%{release}
%{needs_slurm slurm-slurmd}
%description node
Health checks from nhc.conf, scratch directories, and resctrl groups.

%package client
Summary:        Steward's commands for users
Requires:       steward = %{version}-%{release}
%description client
jobinfo, and Torque's commands behind one name.

%package torque
Summary:        Steward's commands under Torque's names
Requires:       steward-client = %{version}-%{release}
Conflicts:      slurm-torque, torque-client
%description torque
qsub, qstat, pbsnodes and the rest, as links to steward-torque.

%prep
%setup -q

%build
%{?toolset:. /opt/rh/gcc-toolset-%{toolset}/enable}
%{?set_build_flags}
cmake -S . -B build -DCMAKE_INSTALL_PREFIX=%{_prefix} -DSTEWARD_PLUGIN_DIR=%{plugins} \
  -DSLURM_ROOT=%{?slurm_root} -DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON %{?cmake_options}
cmake --build build %{?_smp_mflags}

%install
DESTDIR=%{buildroot} cmake --install build
DESTDIR=%{buildroot} cmake --install build --component torque
cd %{buildroot}
install -d .%{_sysconfdir}/logrotate.d
mv .%{_datadir}/steward/logrotate .%{_sysconfdir}/logrotate.d/steward
sed -i 's,/usr/local/lib/slurm,%{plugins},' .%{_datadir}/doc/steward/examples/job_submit.lua

# No preset enables these. An upgrade restarts a daemon only if it is running.
%preun controller
[ "$1" -gt 0 ] || systemctl disable --now stewardd.service steward-backup.timer || :

%postun controller
systemctl daemon-reload || :
[ "$1" -eq 0 ] || systemctl try-restart stewardd.service || :

%preun node
[ "$1" -gt 0 ] || systemctl disable --now steward-agent.service || :

%postun node
systemctl daemon-reload || :
[ "$1" -eq 0 ] || systemctl try-restart steward-agent.service || :

%files
%{_bindir}/steward
%{_bindir}/parallel-ssh-cmd
%{plugins}/spank_*.so
%{plugins}/job_submit_steward_capture.so
%{plugins}/steward-lua
%{plugins}/steward-report
%{completions}/steward
%{_mandir}/man1/steward.1*
%{_mandir}/man[578]/*
%doc %{_datadir}/doc/steward

%files controller
%{_bindir}/stewardd
%{_bindir}/steward-mail
%{plugins}/job_submit_steward.so
%{plugins}/steward.so
%{units}/stewardd.service
%{units}/steward-backup.*
%{completions}/stewardd
%config(noreplace) %{_sysconfdir}/logrotate.d/steward

%files node
%{_bindir}/steward-health
%{_bindir}/steward-agent
%{units}/steward-agent.service
%{plugins}/steward-node
%{plugins}/task_steward.so
%{completions}/steward-health

%files client
%{_bindir}/jobinfo
%{_bindir}/steward-torque
%{completions}/jobinfo
%{_mandir}/man1/jobinfo.1*
%{_mandir}/man1/steward-*.1*

%files torque
%{_bindir}/q*
%{_bindir}/*nodes
%{_bindir}/dispatch
%{_bindir}/j[es]
%{_bindir}/mj
