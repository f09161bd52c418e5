//! What can never run is freed: at once where possible, and at the end of the run otherwise.

use std::rc::Rc;

use phaseloop::node::*;

use crate::support::{isolated, ms, resident_bytes};
use crate::{Farewell, log, output};

#[test]
fn a_task_is_freed_with_the_last_resolver_of_what_it_awaits() {
    let script = || {
        let (promise, resolver) = Promise::<()>::with_resolvers();
        spawn(async {
            let _farewell = Farewell("freed");
            promise.await
        });
        log("waiting");
        drop(resolver);
        log("script ends");
    };
    assert_eq!(output(script), "waiting, freed, script ends");
}

#[test]
fn the_end_of_a_run_frees_everything_even_circles() {
    let token = Rc::new(());
    let holder = || {
        let token = token.clone();
        move || _ = &token
    };
    let script = || {
        next_tick(holder());
        queue_microtask(holder());
        set_immediate(holder());
        AsyncLocalStorage::new().enter_with(token.clone());

        let (promise, resolver) = Promise::with_resolvers();
        promise.then(move |()| resolver.resolve(())).finally(holder());

        let ((first, settle_first), (second, settle_second)) =
            (Promise::<()>::with_resolvers(), Promise::with_resolvers());
        settle_first.adopt(second.finally(holder()));
        settle_second.adopt(first);

        let (own, own_resolver) = Promise::<Promise<()>>::with_resolvers();
        own_resolver.resolve(spawn(async move { own.await?.await }).finally(holder()));

        let slot = Rc::new(std::cell::OnceCell::new());
        let captured = slot.clone();
        slot.get_or_init(|| Timer::new(ms(1), move |_| _ = &captured));
        set_timeout(ms(2), || process::exit(0));
        set_timeout(ms(3), holder());
    };
    output(script);
    assert_eq!(Rc::strong_count(&token), 1);
}

#[test]
fn a_drop_may_schedule_more_work_while_the_run_ends() {
    struct Reschedules(u8, Rc<()>);
    impl Drop for Reschedules {
        fn drop(&mut self) {
            let Some(left) = self.0.checked_sub(1) else { return };
            let next = Reschedules(left, self.1.clone());
            match left % 4 {
                0 => next_tick(|| drop(next)),
                1 => _ = set_timeout(ms(1), || drop(next)),
                2 => _ = set_immediate(|| drop(next)),
                _ => _ = spawn(async { sleep(ms(1)).await.map(|()| drop(next)) }),
            }
        }
    }
    let token = Rc::new(());
    output(|| {
        let (in_runtime, in_loop) = (Reschedules(9, token.clone()), Reschedules(9, token.clone()));
        set_timeout(ms(1), || drop(in_runtime));
        with_loop(|lp| lp.idle().start(lp, move |_| _ = &in_loop)).unwrap();
        process::exit(0)
    });
    assert_eq!(Rc::strong_count(&token), 1);
}

#[test]
fn memory_returns_after_a_burst() {
    isolated(|| {
        let resident = || resident_bytes(std::process::id());
        let before = resident();
        let exit = run_virtual(|| {
            set_timeout(ms(10), move || assert!(resident() < before + (10 << 20)));
            for _ in 0..500_000 {
                next_tick(|| {});
                queue_microtask(|| {});
                set_immediate(|| {});
                set_timeout(ms(1), || {});
            }
            assert!(resident() > before + (50 << 20));
        });
        assert_eq!(exit.code, 0);
        Ok(())
    });
}
