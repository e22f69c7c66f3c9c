"""Your own models go in this folder. Editing any file here reruns the stages."""
