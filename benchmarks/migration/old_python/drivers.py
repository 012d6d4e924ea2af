"""Train the models of repositories whose own script needs a download, a game or a dead package.

Usage: python drivers.py NAME, in the repository's folder. This file is not ported, so it uses only
what every version has. Each driver imports the repository first, which sets TensorFlow's mode.
"""

# mypy: allow-untyped-defs

import importlib
import runpy
import sys
import types

import numpy as np

RANDOM = np.random.RandomState(0)


def load(module):
    return importlib.import_module(module)


def tensorflow():
    tf = load("tensorflow")
    return getattr(tf.compat, "v1", tf)


def started_session():
    session = tensorflow().Session()
    session.run(tensorflow().global_variables_initializer())
    return session


def train(step, feeds=None):
    session = started_session()
    for _ in range(2):
        session.run(step, feeds)


def stand_in(*modules):
    """Supply modules that a file imports, and that the model never uses."""
    for name in modules:
        sys.modules[name] = types.ModuleType(name)
        if "." in name:
            package, last = name.rsplit(".", 1)
            setattr(sys.modules[package], last, sys.modules[name])


def gpt2():
    model, tf = load("model"), tensorflow()
    settings = model.default_hparams()
    settings.override_from_dict({"n_vocab": 9, "n_ctx": 8, "n_embd": 8, "n_head": 2, "n_layer": 2})
    tokens = tf.constant(RANDOM.randint(0, 9, (2, 8)), tf.int32)
    logits = model.model(settings, tokens)["logits"]
    loss = tf.losses.sparse_softmax_cross_entropy(tokens[:, 1:], logits[:, :-1])
    train(tf.train.GradientDescentOptimizer(0.1).minimize(loss))


def wavenet():
    stand_in("librosa")
    package, tf = load("wavenet"), tensorflow()
    net = package.WaveNetModel(1, [1, 2, 4], 2, 8, 8, 8, quantization_channels=16, use_biases=True)
    loss = net.loss(tf.constant(np.sin(np.arange(64)), tf.float32))
    train(package.optimizer_factory["rmsprop"](0.01, 0.9).minimize(loss))


def memn2n():
    package = load("memn2n")
    session = tensorflow().Session()
    model = package.MemN2N(4, 9, 5, 3, 6, session=session)
    stories, queries = RANDOM.randint(0, 9, (4, 3, 5)), RANDOM.randint(0, 9, (4, 5))
    for _ in range(2):
        model.batch_fit(stories, queries, np.eye(9)[:4])


def unet_for_radio():
    unet = load("tf_unet.unet")
    net = unet.Unet(channels=1, n_class=2, layers=2, features_root=4)

    def batch(count):
        return RANDOM.rand(count, 36, 36, 1), np.eye(2)[RANDOM.randint(0, 2, (count, 36, 36))]

    trainer = unet.Trainer(net, optimizer="momentum", opt_kwargs={"momentum": 0.2})
    trainer.train(batch, "trained", training_iters=2, epochs=1)


def actor_critic():
    networks, tf = load("game_ac_network"), tensorflow()
    net = networks.GameACLSTMNetwork(3, 0, "/cpu:0")
    net.prepare_loss(0.01)
    gradients = tf.tuple(tf.gradients(net.total_loss, net.get_vars()))
    step = load("rmsprop_applier").RMSPropApplier(0.01).apply_gradients(net.get_vars(), gradients)
    feeds = {net.s: RANDOM.rand(3, 84, 84, 4), net.a: np.eye(3), net.td: [1, -1, 2]}
    feeds.update({net.r: [0, 1, 0], net.step_size: [3], net.initial_lstm_state: net.lstm_state_out})
    train(step, feeds)


def resnet():
    stand_in("skimage", "skimage.io", "skimage.transform")
    model, tf = load("resnet"), tensorflow()
    images = tf.constant(RANDOM.rand(4, 16, 16, 3), tf.float32)
    logits = model.inference(images, True, 4, num_blocks=[1, 1, 1, 1], bottleneck=False)
    step = tf.train.MomentumOptimizer(0.1, 0.9).minimize(model.loss(logits, tf.range(4)))
    train([step, tf.get_collection(model.UPDATE_OPS_COLLECTION)])


def seqgan():
    generator = load("model").LSTM(9, 4, 6, 6, 5, 0)
    session = started_session()
    for _ in range(2):
        generator.pretrain_step(session, RANDOM.randint(0, 9, (4, 5)))


def tutorial():
    """The script reads MNIST from a fixed folder outside its own."""
    with open(sys.argv[2]) as script, open("local.py", "w") as copy:
        copy.write(script.read().replace("/tmp/data/", "mnist"))
    # The reader of 0.12 shuffles only after the first epoch, and that of 1.x before it too.
    np.random.permutation = np.arange
    runpy.run_path("local.py", run_name="__main__")


def named_entities():
    stand_in("tf_metrics")
    for name in ("precision", "recall", "f1"):
        setattr(sys.modules["tf_metrics"], name, lambda a, b, *_: tensorflow().metrics.mean(a))
    main, tf = load("models.lstm_crf.main"), tensorflow()
    words, tags = "data/words.txt", "data/tags.txt"
    settings = {"dim": 300, "dropout": 0.5, "num_oov_buckets": 1, "lstm_size": 5, "words": words}
    settings.update(tags=tags, glove="data/glove.6B.300d.trimmed.npz")

    def inputs():
        sentences = tf.constant([["red", "cat", "new"], ["dog", "sits", "<pad>"]])
        return (sentences, tf.constant([3, 2])), tf.constant([["O", "B-X", "O"], ["B-X", "O", "O"]])

    tf.estimator.Estimator(main.model_fn, "results", params=settings).train(inputs, steps=2)


def physics():
    stand_in("plotting", "pyDOE")
    for module, name in (("plotting", "newfig"), ("plotting", "savefig"), ("pyDOE", "lhs")):
        setattr(sys.modules[module], name, None)
    bounds = np.array([-1.0, 0.0]), np.array([1.0, 1.0])
    data = RANDOM.rand(20, 2), RANDOM.rand(20, 1), RANDOM.rand(50, 2)
    model = load("Burgers").PhysicsInformedNN(*(data + ([2, 8, 8, 1],) + bounds + (0.01,)))  # noqa: RUF005
    model.optimizer.optimizer_kwargs["options"]["maxiter"] = 2
    model.train()


def collaborative_filtering():
    stand_in("theano", "theano.tensor")
    script = load("GMF")
    model = script.get_model(5, 7, 4, [0, 0.01])
    model.compile(optimizer=script.SGD(1.0), loss="binary_crossentropy")
    model.fit([np.arange(8) % 5, np.arange(8) % 7], np.arange(8) % 2, 4, 1, 0, shuffle=False)


def unet_for_cells():
    stand_in("skimage", "skimage.io", "skimage.transform")
    model = load("model").unet(input_size=(16, 16, 1))
    model.fit(RANDOM.rand(4, 16, 16, 1), RANDOM.rand(4, 16, 16, 1).round(), 2, shuffle=False)


def capsules():
    script = load("capsulenet")
    model = script.CapsNet((20, 20, 1), 3, 3)[0]
    model.compile("sgd", [script.margin_loss, "mse"])
    images, labels = RANDOM.rand(4, 20, 20, 1), np.eye(3)[[0, 1, 2, 1]]
    model.fit([images, labels], [labels, images], 2, shuffle=False)


def text_rnn():
    module = load("rnn_model")
    config = module.TRNNConfig()
    config.seq_length, config.vocab_size, config.hidden_dim, config.embedding_dim = 5, 9, 6, 4
    model = module.TextRNN(config)
    feeds = {model.input_x: RANDOM.randint(0, 9, (4, 5)), model.input_y: np.eye(10)[:4]}
    feeds[model.keep_prob] = 0.8
    train(model.optim, feeds)


def factorization_machine():
    stand_in("yellowfin")
    sys.modules["yellowfin"].YFOptimizer = None
    module = load("DeepFM")
    np.random.seed(0)  # It draws its weights from NumPy, as importing Keras does too.
    model = module.DeepFM(9, 3, batch_norm=1, optimizer_type="adagrad", learning_rate=0.1)
    for _ in range(2):
        model.fit_on_batch(RANDOM.randint(0, 9, (6, 3)), RANDOM.rand(6, 3), np.eye(6)[:, :1])


def critic():
    module = load("critic_network")
    network = module.CriticNetwork(tensorflow().InteractiveSession(), 3, 2)
    for _ in range(2):
        network.train(RANDOM.rand(4, 1), RANDOM.rand(4, 3), RANDOM.rand(4, 2))


def variational_autoencoder():
    module, tf = load("vae"), tensorflow()
    images = tf.constant(RANDOM.rand(4, 9), tf.float32)
    loss = module.autoencoder(images, images, 9, 2, 6, 0.9)[2]
    train(tf.train.AdamOptimizer(0.001).minimize(loss))


def keras_resnet():
    module = load("resnet")
    model = module.ResnetBuilder.build((3, 16, 16), 3, module.basic_block, [1, 1])
    model.compile("sgd", "categorical_crossentropy")
    model.fit(RANDOM.rand(6, 16, 16, 3), np.eye(3)[[0, 1, 2] * 2], 3, shuffle=False)


def residual_blocks():
    ops, tf = load("ops"), tensorflow()
    images = ops.conv(tf.constant(RANDOM.rand(4, 8, 8, 3), tf.float32), 4, 3, 1)
    features = ops.global_avg_pooling(ops.resblock(images, 8, downsample=True))
    loss, _ = ops.classification_loss(ops.fully_conneted(features, 4), tf.eye(4))
    train(tf.train.MomentumOptimizer(0.1, 0.9).minimize(loss + tf.losses.get_regularization_loss()))


def deep_q_network():
    agent = load("RL_brain").DeepQNetwork(2, 3, batch_size=4)
    for step in range(6):
        agent.store_transition(RANDOM.rand(3), step % 2, 1.0, RANDOM.rand(3))
    for _ in range(2):
        agent.learn()


def turing_machine():
    load("ntm")
    module, tf = load("ntm_cell"), tensorflow()
    cell = module.NTMCell(3, 3, mem_size=4, mem_dim=3, controller_dim=5)
    state = cell(tf.constant([1.0, 0.0, 1.0]))[-1]
    tf.get_variable_scope().reuse_variables()
    output = cell(tf.constant([0.0, 1.0, 1.0]), state)[0]
    train(tf.train.RMSPropOptimizer(0.1, momentum=0.9).minimize(tf.reduce_sum(output)))


def yolo():
    stand_in("cv2")
    models, tf = load("yolov3_tf2.models"), load("tensorflow")
    model = models.YoloV3Tiny(64, training=True, classes=2)
    anchors = [models.yolo_tiny_anchors[mask] for mask in models.yolo_tiny_anchor_masks]
    losses = [models.YoloLoss(each, classes=2) for each in anchors]
    truths = [np.zeros((2, size, size, 3, 6), np.float32) for size in (2, 4)]
    for truth in truths:
        truth[:, 1, 1, 0] = [0.2, 0.2, 0.6, 0.7, 1, 1]
    model.compile(tf.keras.optimizers.SGD(1e-4), losses)
    model.fit(RANDOM.rand(2, 64, 64, 3), truths, epochs=2, shuffle=False)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
