"""Neighbour LDA: LDA whose prior for each document comes from the documents like it.

copies      each text counts once
features    documents as tf-idf rows, and their vectors
graph       a sample's nearest neighbours, and points smoothed over them
mixing      whether neighbours know anything that the topics do not
consensus   groups on which several runs of k-means agree
refinement  their borders, drawn again by the documents' own words
seeds       groups that grow from seed words
ridge       from the groups to a linear function of any document
prior       that function's pseudo-counts, and what edits do to them
part        the prior, as it is kept with a model
estimator   the fit
sizes       a number of topics that suits the documents
"""
