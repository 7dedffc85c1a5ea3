"""Builds `meshes/starter` from the CC0 MakeHuman data; `meshes/README.md` says how to run it."""
