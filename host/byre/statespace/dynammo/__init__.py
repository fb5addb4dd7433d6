"""DynaMMo (Li, McCann, Pollard and Faloutsos, 2009), for tables of co-evolving series.

Every table here is (ticks, channels), with NaN for a missing cell.
"""
