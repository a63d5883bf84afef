"""A prior for each document, in the sampler and in fold-in."""

import itertools

import numpy as np
from numpy.testing import assert_allclose
from scipy.sparse import csr_matrix
from scipy.special import gammaln, logsumexp

from tests.inference.gibbs.test_chain import ONE_THREAD, TINY, both_kernels, visits
from themery.inference.fold_in import fold_in
from themery.inference.gibbs.chain import Chain
from themery.inference.gibbs.counts import pseudo_count_evidence

ALPHA, EXTRA = np.array([0.5, 1, 0.2]), np.array([[2, 0, 0], [0, 1, 3]])


@both_kernels
def test_the_chain_matches_enumeration(sparse):
    states = np.array(list(itertools.product(range(3), repeat=6)))
    chosen = np.eye(3)[states]
    in_document = np.einsum("stk,td->sdk", chosen, np.eye(2)[TINY.token_rows()])
    in_topic = np.einsum("stk,tw->skw", chosen, np.eye(3)[TINY.words])
    joints = gammaln(in_document + ALPHA + EXTRA).sum(axis=(1, 2))
    joints += gammaln(in_topic + 0.3).sum(axis=(1, 2)) - gammaln(in_topic.sum(2) + 0.9).sum(1)
    exact = np.einsum("s,stk->tk", np.exp(joints - logsumexp(joints)), chosen)

    options = {"pseudo_counts": csr_matrix(EXTRA), "sparse": sparse}
    chain = Chain(TINY, np.zeros(6, np.uint16), ALPHA, 0.3, ONE_THREAD, **options)
    assert_allclose(np.eye(3)[visits(chain, 8_000)].mean(axis=0), exact, atol=0.025)


def test_the_log_joint_is_the_tokens_own():
    topics = np.array([0, 0, 1, 2, 2, 1], np.uint16)
    in_document, priors = np.array([[2, 1, 0], [0, 1, 2]]), ALPHA + EXTRA
    expected = (gammaln(priors + in_document) - gammaln(priors)).sum()
    expected -= (gammaln(priors.sum(axis=1) + 3) - gammaln(priors.sum(axis=1))).sum()
    chain = Chain(TINY, topics, ALPHA, 0.3, ONE_THREAD, pseudo_counts=csr_matrix(EXTRA))
    of_table = chain.document_evidence().log_joint(ALPHA)
    assert_allclose(of_table - pseudo_count_evidence(csr_matrix(EXTRA)).log_joint(ALPHA), expected)


def test_fold_in_is_that_of_each_document_with_its_own_alpha():
    topics = np.random.default_rng(0).random((3, 3)).astype(np.float32)
    found, _ = fold_in(TINY, topics, ALPHA, ONE_THREAD, None, lambda _, rows: EXTRA[rows])
    for row, extra in enumerate(EXTRA):
        both = fold_in(TINY.take([row]), topics, ALPHA + extra, ONE_THREAD)[0][0] + extra
        assert_allclose(found[row], 3 * both / both.sum(), rtol=1e-5)
