"""Which module defines which names, so that a program loads only the modules that it uses.

A *root* stands for every name under it: `Math` for `Math.exp`, and `Array#` for the method
`Array#concat`. Roots that start with `$` are private to the prelude.
"""

ROOTS_BY_MODULE = {
    "javascript.arrays": "Array Array# $arrayFrom $callback $refill $sortAsText",
    "javascript.locales": "Number# String#",
    "javascript.lodash": "_ $_",
    "javascript.numbers": "Math Infinity NaN undefined isNaN isFinite ad numeric util",
    "javascript.numerals": "Number Number# Boolean parseInt parseFloat util",
    "javascript.objects": "Object Object# Function#",
    "javascript.ordering": "$sortQuickly $tieOrder $merge",
    "javascript.patterns": "RegExp RegExp# String# $matches $replaced",
    "javascript.serial": "JSON util",
    "javascript.strings": "String String#",
    "webppl.assertions": "error assert util",
    "webppl.choices": """
        sample $sampleToMatch observe factor condition flip uniformDraw Distribution#
    """,
    "webppl.compound_distributions": """
        DiagCovGaussian diagCovGaussian TensorGaussian tensorGaussian TensorLaplace tensorLaplace
        MultivariateBernoulli multivariateBernoulli LogisticNormal logisticNormal LKJ lkj
        MultivariateGaussian multivariateGaussian Multinomial multinomial Mixture mixture KDE kde
    """,
    "webppl.distributions": """
        Gaussian gaussian Uniform uniform Exponential exponential Gamma gamma Beta beta Bernoulli
        bernoulli Binomial binomial Poisson poisson RandomInteger randomInteger Discrete discrete
        Categorical categorical Delta delta Dirichlet dirichlet $newUrn $weights
    """,
    "webppl.editor": "editor wpEditor",
    "webppl.evaluation": "webpplEval",
    "webppl.expectation": "kl $mean $variance $converges $table $weightedSum $project",
    "webppl.infer": """
        Infer Enumerate Rejection ForwardSample MCMC MH IncrementalMH SMC ParticleFilter
        ParticleFilterRejuv PMCMC AsyncPF $lookAhead $sampleTilted
    """,
    "webppl.lists": """
        first second third fourth last secondLast rest most everyOther cons snoc append zip remove
        sum product listMean listVar listStdev normalize extend filter span maxWith minWith
        mapObject idF trueF falseF isEven isOdd lt gt numeric $array $function $unlink
    """,
    "webppl.loops": "map map2 mapN mapIndexed mapData repeat apply $fold",
    "webppl.marginals": "Distribution# MAP entropy Empirical dists $asTable",
    "webppl.memory": "mem cache dp globalStore query",
    "webppl.more_distributions": """
        Cauchy cauchy Laplace laplace StudentT studentT ImproperUniform improperUniform LogNormal
        logNormal LogitNormal logitNormal IspNormal ispNormal HalfGaussian halfGaussian InverseGamma
        inverseGamma Weibull weibull Pareto pareto Truncated truncated NegativeBinomial
        negativeBinomial Geometric geometric BetaBinomial betaBinomial Censored censored
        ZeroInflated zeroInflated OrderedLogistic orderedLogistic OrderedProbit orderedProbit
        Logistic
    """,
    "webppl.optimization": """
        AIS evidence Optimize SampleGuide forward forwardGuide guide param modelParam getParams
        setParams getParamsId setParamsId setFreshParamsId
    """,
    "webppl.output": "display print console util",
    "webppl.tensors": """
        Vector Matrix Tensor Tensor# T ad zeros ones idMatrix oneHot dims concat sigmoid tanh relu
        softplus softmax squishToProbSimplex
    """,
    "webppl.utilities": "Date argv util",
    "webppl.viz": "viz vizPrint $contourPoints $contour",
    "additions.answers": "answer",
    "additions.calibration": "calibrate",
    "additions.cross_validation": "loo compare",
    "additions.cumulative": "cdf",
    "additions.equations": "ode",
    "additions.files": "readCSV writeCSV readJSON writeJSON include",
    "additions.parallel": "parallelMap",
    "additions.refitting": "$holdOut $heldOut",
    "additions.regression": "regress predict polyBasis smoothBasis",
    "additions.statistics": "summary quantile hdi correlation",
    "additions.stored_fits": "writeFit readFit",
    "additions.workflow": "priorPredictive posteriorPredictive",
}

# The same for the `.ppl` files of the prelude.
ROOTS_BY_PRELUDE_FILE = {
    "arrays": "Array Array#",
    "distributions": """
        gaussianDrift uniformDrift dirichletDrift makeDirichletDiscrete makeBetaBernoulli
        serializeDist deserializeDist dists
    """,
    "lists": "reduce all any find groupBy sort sortOn _sort _merge $mergeSort compose constF",
    "lodash": "_ $_",
    "marginals": "variance",
    "numbers": "Math util",
    "optimization": """
        serializeParams deserializeParams $layerSizes $layerInput linear bias affine $gate rnn gru
        lstm
    """,
    "patterns": "String# $replace",
    "probability": "expectation marginalize sampleWithFactor",
    "tensors": "stack",
    "viz": "viz",
}
