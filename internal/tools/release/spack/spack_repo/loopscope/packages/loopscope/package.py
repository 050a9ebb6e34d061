import os

from spack_repo.builtin.build_systems.go import GoPackage

from spack.package import *


class Loopscope(GoPackage):
    """Recovers procedures, inlined calls and loop nests from optimized binaries,
    writes HPCToolkit's structure files, and attributes profiles to loops."""

    homepage = "https://github.com/loopscope/loopscope"
    git = "https://github.com/loopscope/loopscope.git"

    version("main", branch="main")

    variant("links", default=False, description="Put the links, such as hpcprof, first on the PATH")

    depends_on("go@1.26:", type="build")

    build_directory = "cmd/loopscope"
    sanity_check_is_file = ["bin/loopscope"]

    @property
    def link_directory(self):
        return join_path(self.prefix, "libexec", "loopscope")

    def setup_build_environment(self, env):
        env.set("CGO_ENABLED", "0")

    def setup_run_environment(self, env):
        if self.spec.satisfies("+links"):
            env.prepend_path("PATH", self.link_directory)

    @run_after("install")
    def install_links(self):
        mkdirp(self.link_directory)
        for name in ("hpcstruct", "hpcprof", "hpcprof-mpi", "addr2line"):
            os.symlink("../../bin/loopscope", join_path(self.link_directory, name))
