"""A map of the documents.

documents   what each document is as a point, and the map's table
neighbours  each point's nearest others, in time that grows with the points
layout      places on the plane, from the neighbours
regions     where each topic's name belongs
"""
