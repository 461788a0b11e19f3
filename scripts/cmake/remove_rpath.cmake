# conda-forge's GCC adds its own folder as an RPATH, from which another machine must not load libraries.
file(RPATH_REMOVE FILE ${ELF})
