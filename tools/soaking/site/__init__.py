"""A whole site on virtual time, under faults: is the farmer told, and does the data stay put?"""
