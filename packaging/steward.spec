# rpmbuild -tb steward-VERSION.tar.gz, on a host with the Slurm that it is to run with.
%global slurm %(n=$(printf '#include <slurm/slurm_version.h>\\nSLURM_VERSION_NUMBER' | cpp -P); \
  printf %%d.%%02d.%%d $((n >> 16)) $((n >> 8 & 255)) $((n & 255)))
%global plugins %{_libdir}/slurm
%global units %{_prefix}/lib/systemd/system
%global completions %{_datadir}/bash-completion/completions
# Other packages must not depend on the plugins as libraries.
%global __provides_exclude_from ^%{plugins}/

Name:           steward
Version:        0.1.0
Release:        1.slurm%{slurm}%{?dist}
Summary:        Site policy and tools for Slurm, for every host
License:        GPL-2.0-or-later AND MIT
Source0:        steward-%{version}.tar.gz
BuildRequires:  gcc-c++ >= 12, cmake >= 3.20, make, lowdown, slurm-devel, lua-devel, fmt-devel
BuildRequires:  yaml-cpp-devel, simdjson-devel, cli11-devel, sqlite-devel >= 3.37, libcurl-devel
BuildRequires:  pkgconfig(librabbitmq), pkgconfig(nlohmann_json), pkgconfig(libmicrohttpd)
BuildRequires:  pkgconfig(munge), pkgconfig(re2)
Requires:       slurm = %{slurm}, diffutils
Recommends:     patch

%description
The steward command, the manual, and the SPANK plugins, which every host that
reads plugstack.conf must have. No package of Steward switches anything on.

%package controller
Summary:        Steward's submit plugin, and stewardd
Requires:       steward = %{version}-%{release}, slurm-slurmctld = %{slurm}
Recommends:     logrotate
%description controller
The submit plugin, and stewardd, which keeps the ledger and serves metrics.

%package node
Summary:        Steward's health checks, scratch and resctrl groups
Requires:       steward = %{version}-%{release}, slurm-slurmd = %{slurm}
%description node
Health checks from nhc.conf, scratch directories, and resctrl groups.

%package client
Summary:        Steward's commands for users
Requires:       steward = %{version}-%{release}, slurm = %{slurm}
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

# Where the system has no Chart.js 3: --define 'cmake_options -DSTEWARD_CHART_JS=FILE'
%build
cmake -S . -B build -DCMAKE_INSTALL_PREFIX=%{_prefix} -DSTEWARD_PLUGIN_DIR=%{plugins} \
  -DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON %{?cmake_options}
cmake --build build %{?_smp_mflags}

%install
DESTDIR=%{buildroot} cmake --install build
DESTDIR=%{buildroot} cmake --install build --component torque
cd %{buildroot}
install -d .%{_sysconfdir}/logrotate.d
mv .%{_datadir}/steward/logrotate .%{_sysconfdir}/logrotate.d/steward
sed -i 's,/usr/local/lib/slurm,%{plugins},' .%{_datadir}/doc/steward/examples/job_submit.lua

# No preset enables these. An upgrade restarts stewardd only if it is running.
%preun controller
[ "$1" -gt 0 ] || systemctl disable --now stewardd.service steward-backup.timer || :

%postun controller
systemctl daemon-reload || :
[ "$1" -eq 0 ] || systemctl try-restart stewardd.service || :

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
%{plugins}/job_submit_steward.so
%{plugins}/steward.so
%{units}/steward*
%{completions}/stewardd
%config(noreplace) %{_sysconfdir}/logrotate.d/steward

%files node
%{_bindir}/steward-health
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
