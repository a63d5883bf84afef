"""One loop for each way of fitting, and for finding the topics of new documents.

Read the first file of a line first.

    Any model       inferring, proportions, fold_in, finding, on_cluster, completion, checkpoints
    Gibbs sampling  gibbs, chain, band, counts, routes, schedule, priors, progress, footprint
      on a cluster  cluster_chain, cluster_band
      with edits    draft, assignments, constraints, trees, claims, promises, refreshing, linked_fit
      in languages  translations, matched_start
    Variational     variational_fit, variational, document_step
    Anchor words    anchor_fit, anchoring, the other anchor_*, rectification, subspaces
    Correlated      correlated_fit, correlated, correlation, laplace, covariates, prevalence
    Dynamic         dynamic_fit, dynamic, drift, timeline
    Supervised      supervised_chain, supervised, responses, predictor, slants
      hierarchical  tree_fit, tree_chain, hierarchy
    Streaming       topic_stream, stream_learner, word_lists, minibatches, characters,
                    stream_topics, rising
    Pictures        correspondence, pictures
    Baselines       mixture, lsi
"""
