"""The loops that numba compiles. Each is plain Python too, and runs as that on a small job.

They check nothing, and fill the arrays that they are handed. They call only functions of this
package, and read no constant from outside it, since the cache would not see it change.
"""
