#include "launch/installation.h"

#include <unistd.h>

#include "base/error.h"
#include "host/mapped_path.h"
#include "launch/injection.h"

namespace vramtrace {
namespace {

Path Prefix() {
  protocol::PathBuffer self{};
  if (!protocol::FindMappedPath(reinterpret_cast<uintptr_t>(&Prefix), self)) {
    throw Error("cannot tell where vramtrace is installed: /proc is not mounted");
  }
  return Path(self.data()).parent_path().parent_path();
}

}  // namespace

Path InstalledShim() {
  Path shim = Prefix() / "lib" / ShimFileName();
  if (access(shim.c_str(), R_OK) != 0) throw SystemError("read", shim.native());
  return shim;
}

Path InstalledCommand() { return Prefix() / "bin/vramtrace"; }

Path InstalledPythonPath() {
  const Path prefix = Prefix();
  // A wheel has the whole installation inside the package.
  if (access((prefix / "__init__.py").c_str(), R_OK) == 0) return prefix.parent_path();
  Path folder = prefix / "share/vramtrace/python";
  const Path package = folder / "vramtrace/__init__.py";
  if (access(package.c_str(), R_OK) != 0) throw SystemError("read", package.native());
  return folder;
}

}  // namespace vramtrace
